"""The places in its evidence that a claim's terms come from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from prefect_digest.reports.check.terms import Term


class Place(NamedTuple):
    """Indexes of the evidence's terms. There are several where the claim abbreviates them."""

    first: int
    last: int


@dataclass(frozen=True)
class Route:
    own: list[Term]
    given: list[Term]
    used: frozenset[int]
    """The evidence's terms that the claim has somewhere."""
    places: tuple[Place, ...] = ()
    """For the claim's terms that have been followed so far."""

    def through(self, place: Place) -> "Route":
        return replace(self, places=(*self.places, place))

    @property
    def term(self) -> Term:
        """The claim's term that the last step reached."""
        return self.own[len(self.places) - 1]

    @property
    def previous(self) -> Term:
        return self.own[len(self.places) - 2]

    @property
    def step(self) -> tuple[int, int]:
        """From where to where in the evidence the last step went."""
        return self.places[-2].last, self.places[-1].first

    def skipped(self) -> tuple[list[Term], list[Term], list[Term]]:
        """What the last step passed over: before the first comma, between commas, and after the last."""
        start, end = self.step
        passed = [term for term in self.given[start + 1 : end] if not term.aside]
        near, far = self.given[start].segment, self.given[end].segment
        return (
            [term for term in passed if term.segment == near],
            [term for term in passed if term.segment not in (near, far)],
            [term for term in passed if term.segment == far != near],
        )

    def source(self, index: int) -> Term:
        """The evidence's term for the claim's."""
        return self.given[self.places[index].first]

    @cached_property
    def kept(self) -> set[int]:
        return {at for first, last in self.places for at in range(first, last + 1)}
