"""Arguments that name earlier steps, so that a step card can be checked against its `needs`."""

from collections.abc import Collection, Mapping
from typing import Any

from prefect_digest.jobs.spec import Spec


class TakesTables(Spec):
    @classmethod
    def check_needs(cls, written: Mapping[str, Any], needs: Collection[str]) -> None:
        """Raises `ValueError`. `written` has those of the card's arguments that are known before a run."""
        if not needs:
            raise ValueError("it needs a table: put the step that makes one in `needs`")
        for key in ("table", "against"):
            if (name := written.get(key)) is not None and str(name).strip() not in needs:
                hint = "; leave it out to compare with the last run" if key == "against" else ""
                raise ValueError(
                    f"with.{key}: '{name}' is not in `needs`, which has {', '.join(needs)}{hint}"
                )
