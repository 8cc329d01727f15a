"""How common a term is in news at large. A run of a few articles is too small to tell."""

import json
import zlib
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray


def fitted(name: str) -> Any:
    """Numbers that a `benchmarks/fit_*.py` script wrote."""
    return json.loads((files(__package__) / "fitted" / f"{name}.json").read_bytes())


def code(term: str) -> int:
    return zlib.crc32(term.encode(errors="replace"))


@cache
def _frequencies() -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    by_share = fitted("background")["shares"]
    codes = np.concatenate([np.array(each, dtype=np.uint32) for each in by_share.values()])
    shares = np.repeat(list(map(float, by_share)), list(map(len, by_share.values())))
    order = np.lexsort((shares, codes))
    return codes[order], shares[order].astype(np.float32)


def shares(codes: NDArray[np.uint32]) -> NDArray[np.float32]:
    """The share of news items that hold each term; 0 for a rare one."""
    known, share = _frequencies()
    at = np.minimum(np.searchsorted(known, codes), len(known) - 1)
    return np.where(known[at] == codes, share[at], np.float32(0))


@cache
def _ordinary() -> frozenset[int]:
    return frozenset(fitted("background")["ordinary"])


def is_ordinary(stem: str) -> bool:
    """Whether this is mostly written in lower case, so that a capital does not make it a name."""
    return code(stem) in _ordinary()
