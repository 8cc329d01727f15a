"""Programs that some tests need, and that a machine may lack."""

import os

import pytest


def missing(program):
    """CI installs every program, so there a missing one is a failure."""
    (pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip)(f"{program} is not installed")
