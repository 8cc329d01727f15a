"""The expression language: a subset of Python's, evaluated by simpleeval.

It has no loops, powers or repetition, so its cost is bounded by its length.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from simpleeval import DEFAULT_OPERATORS, EvalWithCompoundTypes, InvalidExpression

from prefect_digest.jobs.fields import parse_duration
from prefect_digest.jobs.spec import unknown
from prefect_digest.tools.errors import ToolError

Name = tuple[str, ...]
"""Such as ("orders", "rows")."""

LONGEST = 500
_CONSTANTS = {"true": True, "false": False, "null": None}
_ALLOWED = (
    *(ast.Constant, ast.List, ast.Tuple, ast.Load, ast.IfExp, ast.Compare, ast.cmpop, ast.BoolOp, ast.boolop),
    *(ast.UnaryOp, ast.Not, ast.USub, ast.UAdd, ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv),
    ast.Mod,
)
_TEXT_OR_DASHED_STEP = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w.-])[^\W\d]\w*(?:-\w+)+(?=[.\[])""")


class NoValue(ToolError):
    """A name of a step that gave no output in this run."""


def _of_numbers(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        if isinstance(left, str | list | tuple) or isinstance(right, str | list | tuple):
            raise TypeError("* and % take numbers")
        return operation(left, right)

    return apply


def _functions(zone: ZoneInfo) -> dict[str, Callable[..., Any]]:
    def moment(value: str | date) -> datetime:
        value = datetime.fromisoformat(value) if isinstance(value, str) else value
        value = value if isinstance(value, datetime) else datetime.combine(value, time())
        return value.astimezone(zone) if value.tzinfo else value.replace(tzinfo=zone)

    return {
        **{function.__name__: function for function in (abs, min, max, len, int, float)},
        "str": as_text,
        "lower": str.lower,
        "round": lambda number, digits=None: round(number, digits and max(-20, min(digits, 20))),
        "duration": parse_duration,
        "time": moment,
        "date": lambda value: moment(value).date(),
        "timestamp": lambda value: int(moment(value).timestamp()),
        "strftime": lambda value, layout: moment(value).strftime(layout),
    }


def as_text(value: Any) -> str:
    match value:
        case datetime():
            return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        case bool():
            return str(value).lower()
    return "" if value is None else str(value)


def _name_of(node: ast.AST) -> Name | None:
    match node:
        case ast.Name(id=name):
            return (name,)
        case (
            ast.Attribute(value=owner, attr=name) | ast.Subscript(value=owner, slice=ast.Constant(str(name)))
        ):
            start = _name_of(owner)
            return start and (*start, name)
    return None


def _names_within(node: ast.AST) -> Iterator[Name]:
    if name := _name_of(node):
        yield from [] if ".".join(name) in _CONSTANTS else [name]
        return
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        if node.func.id not in (functions := _functions(ZoneInfo("UTC"))):
            raise ValueError(unknown("function", node.func.id, functions))
        children.remove(node.func)
    elif not isinstance(node, _ALLOWED):
        raise ValueError("only names, comparisons, and, or, not, + - * / // % and functions are allowed")
    for child in children:
        yield from _names_within(child)


@lru_cache(maxsize=4096)
def _parse(text: str) -> ast.expr:
    if len(text) > LONGEST:
        raise ValueError(f"an expression has at most {LONGEST} characters")
    source = _TEXT_OR_DASHED_STEP.sub(
        lambda it: it[0] if it[0][0] in "'\"" else it[0].replace("-", "_"), text
    )
    try:
        tree = ast.parse(f"({source}\n)", mode="eval").body
    except (SyntaxError, MemoryError):  # The parser's word for nesting that is too deep.
        raise ValueError(f"'{text}' is not an expression such as: rows > 0 and status == 'ok'") from None
    if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > LONGEST // 3:
        raise ValueError("the expression has too many parts")
    return tree


def names_in(text: str) -> list[Name]:
    """Raises `ValueError` if it is not an expression of this language."""
    return list(dict.fromkeys(_names_within(_parse(text))))


class _Evaluator(EvalWithCompoundTypes):  # type: ignore[misc]
    def __init__(self, look_up: Callable[[Name], Any], zone: ZoneInfo) -> None:
        numeric = {ast.Mult: _of_numbers(operator.mul), ast.Mod: _of_numbers(operator.mod)}
        super().__init__(DEFAULT_OPERATORS | numeric, _functions(zone))
        self.look_up = look_up
        self.seen: dict[str, Any] = {}
        self.nodes |= dict.fromkeys((ast.Name, ast.Attribute, ast.Subscript), self._value)
        self.nodes[ast.BoolOp] = self._and_or

    def _value(self, node: ast.expr) -> Any:
        name = _name_of(node) or ()
        if (dotted := ".".join(name)) in _CONSTANTS:
            return _CONSTANTS[dotted]
        self.seen[dotted] = self.look_up(name)
        return self.seen[dotted]

    def _and_or(self, node: ast.BoolOp) -> Any:
        """An operand with no value matters only if the others do not settle it."""
        missing = value = None
        for operand in node.values:
            try:
                value = self._eval(operand)
            except NoValue as error:
                missing = error
                continue
            if bool(value) == isinstance(node.op, ast.Or):
                return value
        if missing:
            raise missing
        return value

    def told(self) -> str:
        return ", ".join(
            f"{name} is {'null' if value is None else as_text(value)[:80]}"
            for name, value in self.seen.items()
        )


def evaluate(text: str, look_up: Callable[[Name], Any], zone: ZoneInfo) -> tuple[Any, str]:
    """Its value, and in words the values that it was made from. Raises `ToolError`."""
    names_in(text)
    evaluator = _Evaluator(look_up, zone)
    try:
        return evaluator.eval(text, previously_parsed=_parse(text)), evaluator.told()
    except (InvalidExpression, ArithmeticError, TypeError, ValueError) as error:
        raise ToolError(f"'{text}' cannot be worked out: {evaluator.told()} ({error})") from None
