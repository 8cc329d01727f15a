"""What `ask` says, in the language that it was asked in."""

import re
from datetime import datetime

_WORDING = {
    "create": ("A new job, {job}:", "新任务 {job}："),
    "change": ("The job {job} would become:", "任务 {job} 将改为："),
    "pause": ("Pause the job {job}:", "暂停任务 {job}："),
    "resume": ("Resume the job {job}:", "恢复任务 {job}："),
    "delete": ("Delete the job {job}:", "删除任务 {job}："),
    "run_now": ("Run the job {job} now:", "立即运行任务 {job}："),
    "do_now": ("Doing this now, as {job}:", "现在执行（{job}）："),
    "reminder": ("Reminder: {what}", "提醒：{what}"),
    "brief": ("Brief: {what}", "简报：{what}"),
    "pipeline": ("Pipeline: {what}", "流水线：{what}"),
    "agent": ("Agent: {what}", "智能体：{what}"),
    "sources": ("Reads: {sources}", "来源：{sources}"),
    "tools": ("Tools: {tools}", "工具：{tools}"),
    "model": ("Model: {model}", "模型：{model}"),
    "to": ("To: {to}", "发送到：{to}"),
    "nowhere": ("To: a file only, as it has no channel", "发送到：仅文件（没有发送渠道）"),
    "add a channel": (
        "To be sent anything, first add a channel block in the Prefect UI, or `deliver` to a job.",
        "要收到消息，请先在 Prefect 界面添加渠道 block，或给某个任务写上 `deliver`。",
    ),
    "owner": ("Faults and waiting drafts are told to: {to}", "故障和待审批的草稿通知：{to}"),
    "asks": ("What it would send or change waits for approval.", "发送或修改之前需要审批。"),
    "unasked": ("It sends without asking again.", "发送时不再询问。"),
    "partly unasked": (
        "Its own rules let it send or change some things unasked.",
        "按任务自身的规则，部分发送或修改无需审批。",
    ),
    "cron": ("cron {value}", "cron {value}"),
    "every": ("every {value}", "每 {value}"),
    "at": ("once", "一次"),
    "after": ("after the job {value}", "在任务 {value} 之后"),
    "unscheduled": ("no schedule", "无计划"),
    "when": ("When: {schedule} ({zone})", "时间：{schedule}（{zone}）"),
    "next": ("Next: {times}", "接下来：{times}"),
    "file": ("File: {file}", "文件：{file}"),
    "confirm": ("Go ahead?", "确认执行？"),
    "create done": ("Saved and deployed. The job's id is {job}.", "已保存并部署。任务 ID：{job}"),
    "change done": ("Changed the job {job}.", "已修改任务 {job}。"),
    "changed but paused": (
        "Changed the job {job}. It is still paused.",
        "已修改任务 {job}。它仍处于暂停状态。",
    ),
    "pause done": ("Paused the job {job}.", "已暂停任务 {job}。"),
    "resume done": ("Resumed the job {job}.", "已恢复任务 {job}。"),
    "delete done": (
        "Deleted the job {job}. Its file is kept as {file}, and its reports and memory stay.",
        "已删除任务 {job}。其文件保留为 {file}，报告和记忆不受影响。",
    ),
    "run_now done": ("Started the job {job}.", "已启动任务 {job}。"),
    "not served": ("It runs once this is running: {command}", "启动以下命令后任务才会运行：{command}"),
    "resume to confirm": (
        "To see what is proposed and confirm it, choose Resume in this run's ⋮ menu.",
        "请在本次运行的 ⋮ 菜单中选择 Resume，查看并确认。",
    ),
    "nobody": ("Confirm with y, or give --yes.", "请输入 y 确认，或加上 --yes。"),
    "not this": ("That was not done.", "未执行。"),
    "nothing": ("Nothing was changed.", "未做任何更改。"),
    "no jobs": ("There are no jobs.", "还没有任务。"),
    "paused": ("paused", "已暂停"),
    "retired": ("retired", "已结束"),
    "not deployed": ("not deployed", "未部署"),
    "more": ("and {count} more", "另有 {count} 个"),
}
_WEEKDAYS = "一二三四五六日"


def language_of(said: str) -> str:
    """By the last line that is long enough to tell: an answer such as "9:30" or "team" changes nothing.

    Chinese needs more characters than there are words, as either language may quote a name in the other.
    """
    for line in reversed(said.splitlines()):
        characters = len(re.findall("[\u4e00-\u9fff]", line))
        words = len(re.findall("[A-Za-z][!-~]*", line))
        if characters > words or words > 2:
            return "zh" if characters > words and not re.search("[\u3040-\u30ff]", line) else "en"
    return "en"


class Wording:
    def __init__(self, said: str) -> None:
        self.is_chinese = language_of(said) == "zh"

    def say(self, phrase: str, **values: object) -> str:
        return _WORDING[phrase][self.is_chinese].format(**values)

    def time(self, moment: datetime) -> str:
        clock = f"{moment:%Y-%m-%d %H:%M:%S}".removesuffix(":00")
        return f"{clock} 周{_WEEKDAYS[moment.weekday()]}" if self.is_chinese else f"{moment:%a} {clock}"
