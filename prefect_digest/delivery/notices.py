"""What we say to approvers and owners, in the job's language."""

from collections.abc import Sequence

from prefect_digest.delivery.settings import DeliverySettings
from prefect_digest.ledger.drafts import Draft
from prefect_digest.ledger.faults import Fault
from prefect_digest.ledger.parts import Part
from prefect_digest.records import Line, Message, Span
from prefect_digest.reports.rendering import notice

HEADLINES = 5

_WORDING = {
    "waiting": ("{job}: a draft waits for your approval", "{job}：有一份草稿等待审批"),
    "action waiting": ("{job}: an action waits for your approval", "{job}：有一项操作等待审批"),
    "reason": ("The agent's reason: {reason}", "智能体给出的理由：{reason}"),
    "action expires": ("Expires {time}.", "{time} 过期。"),
    "more": ("and {count} more", "另有 {count} 条"),
    "to": ("To: {recipients}", "收件方：{recipients}"),
    "file only": ("the report file only", "仅报告文件"),
    "expires": ("Confidence {confidence:.2f}. Expires {time}.", "置信度 {confidence:.2f}，{time} 过期。"),
    "decide": ("Read it and decide in Prefect", "在 Prefect 中查看并审批"),
    "command": ("From a terminal: {command}", "也可在终端执行：{command}"),
    "failing": ("{job} needs attention", "{job} 出现故障"),
    "recovered": ("{job} has recovered", "{job} 已恢复"),
    "run begun": ("The run failed: {error}", "运行失败：{error}"),
    "run ended": (
        "The job runs again. It had been failing since {time}.",
        "任务已恢复运行（故障始于 {time}）。",
    ),
    "delivery begun": ("A report has not gone out: {error}", "报告未能发出：{error}"),
    "delivery ended": ("Reports go out again.", "报告已能正常发出。"),
    "approver begun": (
        "A draft waits, but the approver could not be told: {error}",
        "有草稿待审批，但未能通知审批人：{error}",
    ),
    "approver ended": ("The approver can be reached again.", "已能正常通知审批人。"),
    "part begun": (
        "{subject} has been failing since {time}: {error}",
        "{subject} 自 {time} 起持续失败：{error}",
    ),
    "part ended": ("{subject} works again.", "{subject} 已恢复。"),
    "once": ("You will hear of this again only when it is over.", "恢复之前不再重复提醒。"),
    "open": ("Open the run in Prefect", "在 Prefect 中查看此次运行"),
    "doubt": ("{job}: did report {report} arrive?", "{job}：报告 {report} 是否已送达？"),
    "unknown": ("{label} may or may not have it: {error}", "无法确定 {label} 是否收到：{error}"),
    "held": ("Nothing is sent again until someone answers.", "在有人答复之前不会重发。"),
    "answer": ("Answer in Prefect", "在 Prefect 中答复"),
}
_TIME = "%Y-%m-%d %H:%M %Z"


class _Notice:
    def __init__(self, job: DeliverySettings) -> None:
        self.job = job
        self.lines: list[Line] = []

    def words(self, phrase: str, **values: object) -> str:
        return _WORDING[phrase][self.job.language.startswith("zh")].format(job=self.job.name, **values)

    def say(self, phrase: str, **values: object) -> None:
        self.lines.append(Line(spans=[Span(text=self.words(phrase, **values))]))

    def link(self, phrase: str, url: str | None) -> None:
        if url:
            self.lines.append(Line(spans=[Span(text=self.words(phrase), url=url)]))

    def titled(self, phrase: str, **values: object) -> Message:
        return notice(self.words(phrase, **values), self.lines, self.job.language)


def draft_waits(job: DeliverySettings, draft: Draft, link: str | None) -> Message:
    text, held, action = _Notice(job), draft.report.headlines, draft.report.action
    headlines = held[:HEADLINES]
    headlines += [text.words("more", count=len(held) - HEADLINES)] if len(held) > HEADLINES else []
    text.lines += [Line(spans=[Span(text=headline)], bullet=True) for headline in headlines]
    if action and action.reason:
        text.say("reason", reason=action.reason)
    if not draft.is_for_its_run:
        to = "; ".join(each.label for each in draft.recipients)
        text.say("to", recipients=to or text.words("file only"))
    expiry = draft.expires_at.astimezone(job.zone).strftime(_TIME)
    text.say("action expires" if action else "expires", confidence=draft.confidence.value, time=expiry)
    text.link("decide", link)
    text.say("command", command=f"prefect-digest approve {draft.id}")
    return text.titled("action waiting" if action else "waiting")


def faults_changed(
    job: DeliverySettings, begun: Sequence[Fault], ended: Sequence[Fault], link: str | None
) -> Message:
    text = _Notice(job)
    for change, faults in (("begun", begun), ("ended", ended)):
        for fault in faults:
            since = fault.since.astimezone(job.zone).strftime(_TIME)
            kind, _, name = fault.subject.partition(":")
            text.say(f"{'part' if name else kind} {change}", subject=name, time=since, error=fault.error)
    if begun:
        text.say("once")
    text.link("open", link)
    return text.titled("failing" if begun else "recovered")


def delivery_in_doubt(job: DeliverySettings, part: Part, link: str | None) -> Message:
    text = _Notice(job)
    text.say("unknown", label=part.label, error=part.error)
    text.say("held")
    text.link("answer", link)
    text.say("command", command=f"prefect-digest resolve {part.message_id} --arrived | --send-again")
    return text.titled("doubt", report=part.message_id)
