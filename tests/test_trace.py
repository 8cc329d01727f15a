import pytest

from prefect_digest import trace


def test_a_failure_without_words_is_named_by_its_type():
    timeline = []
    with pytest.raises(TimeoutError), trace.listening(timeline.append), trace.timed("step", "read"):
        raise TimeoutError
    assert [event.outcome for event in timeline] == ["failed: TimeoutError"]
