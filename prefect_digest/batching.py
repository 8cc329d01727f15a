"""What `itertools.batched` does from Python 3.12 on."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Each = TypeVar("Each")


def batches(items: Iterable[Each], size: int = 2000) -> Iterator[list[Each]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
