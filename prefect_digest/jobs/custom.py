"""A job whose steps are a flow of the user's own."""

from typing import Any, Literal

from prefect_digest.tools.settings import ToolJob


class Custom(ToolJob):
    """`open_run` makes it from keys that describe no other kind, and notes how to start the flow again."""

    kind: Literal["custom"] = "custom"
    entrypoint: str = ""
    """The flow, as `file.py:function`. Empty if it has no file."""
    parameters: dict[str, Any] = {}
    directory: str = "."
    """The working directory of its last run."""
