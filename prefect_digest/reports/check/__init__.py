"""Whether a model's statement is supported by the sentence that it cites. All of it is plain code."""

from prefect_digest.reports.check.verdict import (
    Fault,
    comment_faults,
    faults,
    glosses_wanted,
    is_in_language,
    is_unverified,
)

__all__ = ["Fault", "comment_faults", "faults", "glosses_wanted", "is_in_language", "is_unverified"]
