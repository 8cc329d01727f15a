"""Reading YAML so that it keeps what the person typed."""

import re
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.reader import ReaderError

from prefect_digest.errors import JobError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 30


class _AsTyped(SafeConstructor):
    """Leaves as text every date, and any number that would change if written back (`3.10`, `007`)."""

    def number(self, node: ScalarNode) -> Any:
        number = SafeConstructor.yaml_constructors[str(node.tag)](self, node)
        return number if str(number) == node.value else node.value

    def null(self, node: ScalarNode) -> None:
        if node.anchor and not node.value:  # Most likely a password, which would be read as nothing.
            raise ConstructorError(None, None, "put a value that starts with '&' in quotes", node.start_mark)


_AsTyped.add_constructor("tag:yaml.org,2002:null", _AsTyped.null)
_AsTyped.add_constructor("tag:yaml.org,2002:int", _AsTyped.number)
_AsTyped.add_constructor("tag:yaml.org,2002:float", _AsTyped.number)
_AsTyped.add_constructor("tag:yaml.org,2002:timestamp", _AsTyped.construct_scalar)


def read_mapping(path: Path) -> dict[str, Any]:
    """The file's top-level mapping, as YAML 1.2: `no` and `8:30` are text."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise JobError(f"{path}: a job file may hold at most {MAX_BYTES:,} bytes")
        content = path.read_bytes()
        written = _parsed(content)
    except OSError as error:
        raise JobError(f"{path}: {error.strerror}") from None
    except RecursionError:
        raise JobError(f"{path}: nested more than {MAX_DEPTH} levels deep") from None
    except ReaderError:
        raise JobError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except MarkedYAMLError as error:
        raise JobError(f"{path}: {_explain(error, content)}") from None
    except (YAMLError, ValueError, TypeError):
        raise JobError(f"{path}: not valid YAML") from None
    if not isinstance(written, dict):
        raise JobError(f"{path}: expected keys and values, starting with a line such as 'name: my-brief'")
    _check_size(written, path)
    return deepcopy(written)


@lru_cache(maxsize=1)  # `run` checks a file, and then its flow loads it.
def _parsed(content: bytes) -> Any:
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _AsTyped
    return reader.load(content)


def _explain(error: MarkedYAMLError, content: bytes) -> str:
    """Name the line and the usual cause, but never quote the line: it may hold a secret."""
    number = error.problem_mark.line
    line = b"".join(content.splitlines()[number : number + 1])
    problem = str(error.problem)
    if isinstance(error, DuplicateKeyError):
        problem = problem.partition(" with value")[0]
    elif re.search("undefined (alias|tag)|for the tag", problem):  # These quote the value.
        problem = "put a value that starts with '*' or '!' in quotes"
    elif b"\t" in line:
        problem = "indent with spaces, not tabs"
    elif line.startswith(b"```"):
        problem = "remove the ``` lines around the job"
    elif re.search(b":(\xc2\xa0|\xe3\x80\x80)", content):
        problem = "a colon at or above this line is followed by a no-break or wide space; type a plain one"
    elif b"${" in line and b'"${' not in line:
        problem = 'inside braces or brackets, put "${NAME}" in quotes'
    elif "：".encode() in line:
        problem += "; after a key, type a plain colon and a space, not '：'"
    elif "not allowed here" in problem or b"*" in line:
        problem += "; check the indentation, and put a value that holds ': ' or '*' in quotes"
    return f"line {number + 1}: {problem}"


def _check_size(written: Any, path: Path) -> None:
    """Aliases can make a small file stand for a huge or endless value."""
    remaining, stack = MAX_VALUES, [(written, 0)]
    while stack:
        value, depth = stack.pop()
        remaining -= 1
        if remaining < 0 or depth > MAX_DEPTH:
            raise JobError(
                f"{path}: more than {MAX_VALUES:,} values, or nested more than {MAX_DEPTH} levels deep"
            )
        if isinstance(value, dict | list):
            stack += [(each, depth + 1) for each in (value.values() if isinstance(value, dict) else value)]
