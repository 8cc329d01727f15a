"""The English and Chinese words by which a sentence about numbers is read. All match lower case."""

import re

MASK = "\x01"
"""Stands for each character of a label."""
_COMPARING = "from to up against versus vs than compared"


def _either(english: str, chinese: str, before: str = "", after: str = "") -> re.Pattern[str]:
    phrases = "|".join(english.split()).replace("_", " ")
    return re.compile(rf"{before}(?:(?<![a-z])(?:{phrases})(?![a-z])|{'|'.join(chinese.split())}){after}")


UP = _either(
    r"""(?<!ma[dk]e_)(?<!makes_)(?<!making_)up(?!_to_) rose ris(?:e[sn]?|ing) gr[eo]w(?:s|n|th|ing)?
    increas\w+ gain\w* climb\w* jump\w* surg\w+ soar\w* higher above ahead
    more(?!_than_[$€£]?\d) beat exceed\w* outsold""",
    "增长 增加 上升 上涨 提高 提升 回升 攀升 高于 高出 多于 [增涨]幅 增至 升至 涨 激增 大增",
)
DOWN = _either(
    r"""down fell fall\w* drop\w* declin\w+ decreas\w+ dip\w* slip\w* slid\w* shr[aiu]nk\w* plung\w+ lower
    below behind (?:less|fewer)(?!_than_[$€£]?\d) loss\w* lost halved""",
    "下降 下跌 下滑 减少 降低 回落 低于 少于 [降跌]幅 降至 跌 降 亏损 萎缩",
)
LEVEL = _either("unchanged flat", "持平 不变")
LOSS = _either(r"loss\w* lost", "亏损")
CHANGE = _either(r"chang\w+ differ\w+ moved", "变化 变动 相差")
RANKS = {
    "highest": _either(
        r"""highest high largest biggest most top\w* best strongest led leads? leading leader peak\w* max\w*
        fastest first(?!_\w)""",
        "最[高大多好快] 领先 居首 第一 峰值 领跑 榜首",
    ),
    "lowest": _either(
        r"lowest low smallest least fewest bottom worst weakest trail\w* min(?:imum)?",
        "最[低小少差] 垫底 末位",
    ),
}
TOTAL = _either(r"total\w* overall altogether combined sum all", "合计 总 共 整体 全部")
AVERAGE = _either(r"averag\w+ mean avg", "平均 均")

BREAK = re.compile(
    r"[;。]|,(?!\d{3})|、|\.\s|\(|\s[—–]\s"
    r"|(?i:\s(?=(?:and|but|while|whereas|from|to|against|versus|vs|than|above|below|compared|of a total)\s))"
    r"|(?=[而但从由较比至到]|[高低]于)(?<![占同环对])"
)
_OPENING = r"^[\s,;(]*"
FROM = _either("from against versus vs than above below compared", "从 由 较 比 [高低]于", _OPENING)
TO = _either("to", "至 到", _OPENING)
AND = _either("and", "、 和 与", _OPENING)
PLACING = _either("on in at for", "出现 发生 在 为 是 来自", _OPENING, rf"|^[\s,(]*[{MASK}\d]+[\s).]*$")

_NUMBER_FOLLOWS = r"\s?$"
AT_LEAST = _either("over more_than at_least", "超过? 逾", after=_NUMBER_FOLLOWS)
AT_MOST = _either("under less_than fewer_than nearly almost", "近 不到 不足", after=_NUMBER_FOLLOWS)
BOUND = _either("more_than less_than fewer_than at_least at_most", "超过", after=r"(?=\s?[$€£\d])")
MOVED_BY = re.compile(
    rf"(?:{UP.pattern}|{DOWN.pattern})(?<![至到于])(?: by| of|了)? ?(?:about |nearly |约|近)?$"
)
SHARE = _either(r"account\w* share of_(?:the_)?(?:total|all) made_up", "占")
IN_PERCENT = re.compile(r"pct|percent|%|百分")
CURRENCY = re.compile(
    r"(?i)[$€£]|\b(?:USD|EUR|GBP|RMB|CNY|JPY|dollars?|euros?|pounds?|yuan|yen)\b|[美欧日]?元|英镑"
)

NEUTRAL = re.compile(
    "total|sum|avg|average|mean|count|num|value|pct|percent|change|rows?|day|now|the|and|for|from|with|than"
    "|per|was|were"
)
"""Words of a column's name that do not tell it from another."""
UNDERSTOOD = [
    BOUND,
    *RANKS.values(),
    UP,
    DOWN,
    LEVEL,
    CHANGE,
    TOTAL,
    AVERAGE,
    _either(_COMPARING, "较 比"),
    CURRENCY,
]


def moves(text: str) -> bool:
    return bool(UP.search(text) or DOWN.search(text))
