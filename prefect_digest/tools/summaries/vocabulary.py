"""The words that a summary may use besides the data's own.

A closed list, since a cause, a forecast, a denial or an order cannot be checked against figures.
"""

import re

from prefect_digest.reports.check.quantities import quantities
from prefect_digest.tools.summaries import cues

ORDINARY = """
a an the this that these those it its their they which while whereas but and or also both each other
others another same only just alone in on at of for with by per as across among between over under out
within during since after then there is are was were be been has have had did about around roughly
nearly almost approximately some respectively meanwhile however still again well far much slightly
sharply strongly significantly modest small large big sharp slight strong weak come came bring brought
take took make made see saw sell sold seller selling reach hit stand stood post recorded report show
generate earn contribute account represent amount add follow next rank range end finish close remain
stay go went hold held give gave cover include contain list count number figure value level result
performance performer performing data table row entry item records share part gap unit volume region
today yesterday day daily previous prior earlier before last period run now current currently latest ago
comparison percent percentage point cent rate USD EUR GBP CNY RMB JPY
"""
_CHINESE = """
销量 数量 数据 数值 地区 区域 今日 今天 昨日 昨天 当日 当天 前一天 前一日 上期 本期 上次 本次 此前
之前 目前 当前 期间 环比 相比 对比 其中 其次 其他 其余 分别 同时 此外 方面 表现 实现 达到 完成
贡献 录得 记录 排名 位居 位列 出现 发生 来自 大约 左右 接近 超过 不到 不足 小幅 大幅 明显 显著
略有 有所 幅度 百分点 水平 涉及 包含 覆盖 显示 平均 日均 总计 总额 总体 总数 累计 共计 占比 比例
份额 紧随其后 但是 以及 的 了 是 为 有 达 约 近 仅 共 总 均 和 与 及 而 但 则 也 在 于 以
从 由 至 到 较 比 占 各 每 其 中 该 这 个 行 条 笔 单 件 项 次 家 量 额 数 值 率 日 天
年 月 元 略 更 最 居 约为 本 上 多 余 逾
"""
_ALIKE = ["sale revenue income amount turnover 销售额 销售 营业额 营收 收入 金额", "order 订单"]
"""Data that has one of these words may be described by the others."""
_ENGLISH = {word.lower() for word in ORDINARY.split()}
_ENDING = re.compile(r"(?:ing|ed|es|s|e|y|ies)$")


def _stem(word: str) -> str:
    return _ENDING.sub("", word) if len(word) > 3 else word


# "A record" is a claim about the past.
_STEMS = {_stem(word) for word in _ENGLISH - {"records", "recorded"}}
_LONGEST_FIRST = sorted(_CHINESE.split(), key=len, reverse=True)


def strange_words(text: str, own: str) -> list[str]:
    """Those of a clause's lower-case text that are neither for reporting numbers nor in `own`."""
    own += "".join(f" {words} " for words in _ALIKE if any(word in own for word in words.split()))
    for each in quantities(text) + quantities(text.title()):  # Months have capitals.
        text = text[: each.start] + " " * (each.end - each.start) + text[each.end :]
    for name in sorted(set(re.findall(r"[\u4e00-\u9fff]+", own)), key=len, reverse=True):
        text = text.replace(name, " ")
    for cue in cues.UNDERSTOOD:
        text = cue.sub(" ", text)
    known = _STEMS | {_stem(word) for word in re.findall("[a-z]+", own)}
    words = re.findall(r"[^\W\d_\u4e00-\u9fff]{2,}", text)
    strange = [
        word for word in words if not (word in _ENGLISH or word in own.split() or _stem(word) in known)
    ]
    for run in re.findall(r"[\u4e00-\u9fff]+", text):
        strange += [rest for rest in re.split("|".join(_LONGEST_FIRST), run) if rest and rest not in own]
    return list(dict.fromkeys(strange))
