"""The short form of the crash benchmark."""

import pytest

from benchmarks.crashes import Kill, suffer


@pytest.mark.parametrize(
    "kill",
    [
        Kill("run", "never", "after step read #1"),
        Kill("run", "always", "at the end of step generate #1"),
        Kill("run", "never", "before step notify #1"),
        Kill("run", "never", "after sending by mail #1"),
        Kill("approve", "always", "at the end of transaction #1"),
        Kill("approve", "always", "before sending by webhook #1"),
    ],
    ids=lambda kill: f"{kill.command}, {kill.boundary or kill.seconds}",
)
def test_a_killed_command_costs_no_story_and_sends_nothing_twice_or_unapproved(api_url, kill):
    faults = suffer(api_url, kill)

    assert faults is not None, "the command ended before it was killed"
    del faults["questions to a person"]
    assert not +faults
