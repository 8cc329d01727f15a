"""The numbers in a sentence, and what each is a number of."""

import re
from dataclasses import dataclass
from typing import Literal

from prefect_digest.memory import words
from prefect_digest.memory.times import MONTH
from prefect_digest.numerals import ONES, TENS, value_of

Kind = Literal["money", "percent", "count", "label", "date"]

_SCALE = "hundred|thousand|million|billion|trillion|mln|bln|trn|mn|bn|tn|[kmb]|[百千]万|万亿|[千万亿]"
# Narrower than `numerals.NUMERAL`: "one", an ordinal or a bare 十 is seldom a figure that makes news.
_NUMBER = re.compile(
    r"(?:(?<![\d.])(?P<digits>\d{1,3}(?:,\d{3}){1,5}(?!\d)(?:\.\d{1,9})?|\d{1,18}(?:\.\d{1,9}){0,4})(?!\d)"
    rf"|\b(?P<spelt>(?:{'|'.join(TENS)})(?:[- ](?:{'|'.join(ONES[1:10])}))?"
    rf"|{'|'.join(ONES[2:])})\b"
    r"|(?<![周期\d])(?P<chinese>[一二两三四五六七八九十][零一二两三四五六七八九十百千]{0,7})"
    r"(?=[万亿人名死伤元期季轮号届代集章])"
    rf")(?:[ 余多-]?(?P<scale>{_SCALE})(?![a-z克米瓦]))?",
    re.IGNORECASE,
)
_DATE_BEFORE = re.compile(rf"(?:\b(?:{MONTH})\.? |\d[:/]|\d{{4}}-(?:\d\d-)?)$")
_DATE_AFTER = re.compile(
    rf"[:/]\d|-\d\d-\d|(?:st|nd|rd|th)? (?:of )?(?:{MONTH})\b| ?(?:[ap]\.?m|gmt|utc)\b| \w+ ago\b"
    r"| ?(?:月|日|时|点(?![，。,\s]|$)|分钟?前|小时前|天前)"
)
_COUNTER = re.compile(
    r" ?(?:comments?|views?|likes?|replies|reads?|points? by|min(?:ute)?s? read"
    r"|条?评论|次?(?:阅读|浏览))"
)
_MONEY_BEFORE = re.compile(r"(?:[$€£¥₹]|\b(?:usd|eur|gbp|rmb|cny)) ?$")
_MONEY_AFTER = re.compile(
    r" ?(?:(?:dollars?|euros?|pounds?|yuan|yen|cents?|usd|eur)\b|[美欧日港]?元|英镑|[€$])"
)
_PERCENT = re.compile(r" ?(?:%|per ?cent|pct|个百分点)")
_HEDGE = re.compile(
    r"(?:\b(?:about|around|nearly|almost|roughly|some|over|approximately|more than|close to|up to)"
    r"|[约近超逾]|超过) ?\W?$"
)
_LABEL_WORDS = re.compile(
    r"(?:\b(?:v|version|release|build|update|patch|beta|rc|no|number|issue|episode|season|part|chapter|volume|"
    r"edition|round|game|match|stage|phase|day|week|q|series|model|flight|route|line|article|story|item|post|"
    r"entry|report|headline|test|case|bulletin|notice|ticket|order|invoice|incident|district|ward|cve-\d+)"
    r"|#|第|版本)[ .#-]{0,2}$"
)
_RELEASED = re.compile(" ?(?:正式|今日|现已|已|发布|上线|推出|更新|来了|released|is out|is now|available)")
_LABEL_ENDING = re.compile(r"^[a-z]{1,2}\d*\b")
_NAME_BEFORE = re.compile(r"([A-Za-z][A-Za-z+]*)[ -]?$")
_ROLES = {
    "dead": re.compile(
        r"\b(?:kill\w*|dead|deaths?|die[sd]?|toll|fatalit\w+|lives|bodies)\b|死|遇难|身亡|丧生"
    ),
    "hurt": re.compile(r"\b(?:injur\w+|hurt\w*|wound\w*)\b|伤(?!亡)"),
    "missing": re.compile(r"\b(?:missing|unaccounted|trapped)\b|失踪|失联|被困"),
}
_CLAUSE_END = re.compile(r"[,;.，；。、\d]| and ")


@dataclass(frozen=True)
class Figure:
    kind: Kind
    value: float | str
    """A string for a label, so that 3.10 is not 3.1."""
    written: str
    of: str
    """What it counts or labels: a role such as `dead`, or the term beside it."""
    around: frozenset[str]
    slack: float
    """How far off, as a share, the same figure may be in another outlet's rounding."""

    @property
    def is_toll(self) -> bool:
        return self.kind == "count" and self.of in _ROLES

    def agrees_with(self, other: "Figure") -> bool:
        if self.is_toll and other.is_toll and self.of != other.of:
            return False
        if isinstance(self.value, str) or isinstance(other.value, str):
            return _as_label(self.written) == _as_label(other.written)
        if (self.kind == "percent") != (other.kind == "percent"):
            return False
        rounder = self if significant_digits(self.value) < significant_digits(other.value) else other
        slack = rounder.slack if significant_digits(self.value) != significant_digits(other.value) else 0
        return abs(self.value - other.value) <= (slack + 1e-9) * max(self.value, other.value)

    def measures_the_same_as(self, other: "Figure") -> bool:
        if self.kind != other.kind or self.kind == "date":
            return False
        if self.is_toll or other.is_toll or self.kind == "label":
            return self.of == other.of
        if not 0.1 <= (float(self.value) + 1) / (float(other.value) + 1) <= 10:
            return False
        shared = len(self.around & other.around)
        return shared >= 1 if self.kind != "count" else shared >= 2 or self.of == other.of != ""


def significant_digits(value: float) -> int:
    return len(f"{value:.9e}".partition("e")[0].replace(".", "").rstrip("0"))


def _as_label(written: str) -> str:
    return re.sub(r"(\.0){1,4}$", "", written.lstrip("0") or "0")


def _value(number: re.Match[str]) -> float:
    digits = ".".join((number["digits"] or "").split(".")[:2])  # Of 1.2.3, only 1.2 is a number.
    return float(value_of(f"{digits or number['spelt'] or number['chinese']} {number['scale'] or ''}"))


def _role(before: str, after: str) -> str:
    """`12 dead` and `kills 12` count the same thing."""
    for clause in (_CLAUSE_END.split(after)[0], _CLAUSE_END.split(before)[-1]):
        found = [
            (match.start(), role) for role, pattern in _ROLES.items() if (match := pattern.search(clause))
        ]
        if found:
            return min(found)[1]
    return ""


def _labelled(cased: str, after: str, digits: str) -> str | None:
    """The word that the number is a label of, as in `Widget 3.1`, `episode 12` or `第3期`."""
    named = _NAME_BEFORE.search(cased)
    word = words.stem(named[1].lower()) if named else ""
    if label := _LABEL_WORDS.search(cased.lower()):
        counted = label[0].strip() in ("report", "order", "test", "post", "release") and re.match(
            r" [a-z]+s\b", after
        )
        return None if counted else after[:1] if label[0] == "第" else word
    if (
        digits.count(".") > 1
        or re.match(" ?(?:版|号线)", after)
        or ("." in digits and _RELEASED.match(after))
    ):
        return word
    if named and not named[1].islower() and named[1].lower() not in (*words.STOP_WORDS, "magnitude"):
        is_verb = re.search(r"[a-z](?:[^s]s|ed|ing)$", named[1]) and named[1] not in ("Windows", "Kubernetes")
        return None if is_verb else word
    return None


def figures_in(sentence: str) -> list[Figure]:
    text, found = words.normal(sentence), []
    for number in _NUMBER.finditer(text):
        cased = text[max(number.start() - 45, 0) : number.start()]
        before, after = cased.lower(), text[number.end() : number.end() + 35].lower()
        if before.endswith("covid-"):  # Outlets write it with and without its number.
            continue
        scale, digits = number["scale"], number["digits"] or ""
        value: float | str = _value(number)
        following, written = words.terms(after)[:3], digits.replace(",", "") or f"{value:g}"
        of = after.lstrip(" 余多")[:1] if words.is_unspaced(after.lstrip()[:1]) else "".join(following[:1])
        kind: Kind = "count"
        if _MONEY_BEFORE.search(before) or _MONEY_AFTER.match(after):
            kind = "money"
        elif _PERCENT.match(after):
            kind = "percent"
        elif (
            (len(digits) <= 2 and _DATE_BEFORE.search(before))
            or _DATE_AFTER.match(after)
            or _COUNTER.match(after)
        ):
            kind = "date"
        elif (
            re.fullmatch(r"(?:19|20)\d\d", digits)
            and not scale
            and not _LABEL_WORDS.search(before)
            and not _role("", after[:12])
        ):
            kind, of = "date", "year"
        elif not scale and "," not in digits and (label := _labelled(cased, after, digits)) is not None:
            written += "".join(_LABEL_ENDING.findall(after))
            kind, value, of = "label", _as_label(written), label
        elif not re.match(r"[ -]?(?:magnitude|years?|days?|hours?|km|miles?|级|岁|年|天|公里)", after):
            of = _role(before, after) or of
        hedged = _HEDGE.search(before) or re.search("[余多]", number[0] + after[:1])
        around = frozenset(term for term in words.terms(before)[-4:] + following if not term[0].isdigit())
        found.append(Figure(kind, value, written, of, around, 0.15 if hedged else 0.03 if scale else 0))
    return found


def unmatched(figures: list[Figure], others: list[Figure]) -> list[Figure]:
    """Those that agree with none of the others."""
    return [figure for figure in figures if not any(map(figure.agrees_with, others))]
