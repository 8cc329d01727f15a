"""The fixed words and dates of a report, in English and Chinese."""

from dataclasses import dataclass
from datetime import date, datetime

_ENGLISH = {
    "new_one": "{count} new story",
    "new": "{count} new stories",
    "updates_one": "{count} update",
    "updates": "{count} updates",
    "stories_one": "{count} story",
    "stories": "{count} stories",
    "failed_one": "{count} source could not be read",
    "failed": "{count} sources could not be read",
    "update": "Update",
    "earlier": "Earlier",
    "note": "Editor's note",
    "in_brief": "In brief",
    "differ": "Sources differ",
    "comment": "Model's comment",
    "also_covered": "Also covered by",
    "and_more": " and {count} more",
    "also_new": "Also new",
    "also_this_week": "Also this week",
    "omitted": "{count} more in the full report.",
    "not_read": "Not read this time",
    "undated": "undated",
    "unnamed": "source",
    "untitled": "Untitled",
    "zone": "Times are {zone}.",
    "quoted": "Sentences are the sources' own.",
    "written_by": "Written by {model} and checked against the sources.",
    "replaced_one": "{count} statement failed the check and gave way to the source's words.",
    "replaced": "{count} statements failed the check and gave way to the sources' words.",
    "model_failed": "The model {model} was not used: {error}.",
    "by_day": "Stories by day",
    "developing": "Stories that developed",
    "legend": "█ new  ░ update",
    "timeline_legend": "● first told  ○ update",
    "day": "Day",
    "story": "Story",
    "count": "Total",
    "archive": "Archive",
    "earlier_reports": "Earlier reports",
    "feed": "Atom feed",
    "steps_failed_one": "{count} step failed",
    "steps_failed": "{count} steps failed",
    "what_failed": "What failed",
    "alert_started": "Alert",
    "alert_cleared": "Cleared",
    "started": "The alert condition is met.",
    "cleared": "The alert condition is no longer met.",
    "condition": "Condition",
    "outcome_success": "Done",
    "outcome_partial": "Partly done",
    "outcome_failure": "Not done",
    "partial": "The agent reached only part of its goal.",
    "stale_label": "Stale data",
    "stale": "Last good at {time}.",
    "stale_parts": "A step failed, so data from as far back as {time} stands in: {titles}.",
    "no_rows": "No rows.",
    "first_rows_one": "The first of {total} rows.",
    "first_rows": "The first {count} of {total} rows.",
    "more_columns_one": "The full report has one more column: {names}.",
    "more_columns": "The full report has {count} more columns: {names}.",
    "cut": "… ({count:,} more characters)",
    "name": "Name",
    "value": "Value",
    "yes": "yes",
    "no": "no",
    "chart": "Chart",
    "approval": "Approve {tool}?",
    "action": "Call of {tool}",
    "call_of": "Job {job}, step {step}",
    "risk_read": "only reads",
    "risk_local_write": "writes local files",
    "risk_shared_write": "shared write",
    "risk_external_effect": "external effect",
    "why_asked": "Why you are asked",
    "unasked": "The job lets this through without asking.",
    "would_change": "What it would change",
    "question": "What to decide",
    "message": "The message",
    "subject": "Subject",
    "reason": "The agent's reason",
    "reason_unchecked": "These are the model's words, and have not been checked.",
    "call": "The exact call",
    "arguments": "**{tool}**, with:",
    "no_arguments": "**{tool}**, with no arguments.",
    "as_above": "the message above",
    "point": "{label}: {value}",
    "point_first": "first {value} ({label})",
    "point_last": "last {value} ({label})",
    "point_highest": "highest {value} ({label})",
    "point_lowest": "lowest {value} ({label})",
    "y_by_x": "{y} by {x}",
    "rows": "rows",
    "other": "Other ({count:,})",
    "nothing_to_draw": "There are no values to draw.",
    "combined_sum": "Rows with the same {x} are added up.",
    "combined_mean": "Rows with the same {x} are averaged.",
    "combined_min": "Of rows with the same {x}, the lowest is drawn.",
    "combined_max": "Of rows with the same {x}, the highest is drawn.",
    "unplaced_one": "One row has no {x} and is left out.",
    "unplaced": "{count:,} rows have no {x} and are left out.",
    "largest_only": "The {count} largest of {total:,}.",
    "too_many_bars": "{count:,} bars would not fit, so this is a line.",
    "thinned": "{count:,} points, drawn by the highs and lows of each stretch.",
    "no_font": "{labels}. These are numbered because the machine has no font for them.",
    "new_stories": "New",
    "untranslated_one": "{count} listed headline is in its source's language.",
    "untranslated": "{count} listed headlines are in their source's language.",
    "dash": " — ",
    "semicolon": "; ",
    "stop": ".",
    "summary": "Summary",
    "has_rows_one": "{step} has one row.",
    "has_rows": "{step} has {count:,} rows.",
    "stat_total": "total {value}",
    "stat_average": "average {value}",
    "stat_highest": "highest {value}",
    "stat_lowest": "lowest {value}",
    "stat_up": "up {value}% on {other}",
    "stat_down": "down {value}% on {other}",
    "aside": " ({text})",
    "plain_summary": "A plain summary, computed without a model.",
    "none_passed": "None of what {model} wrote passed the check.",
    "summary_by": "Written by {model} and checked against the data.",
    "dropped_one": "{count} sentence failed the check and was dropped.",
    "dropped": "{count} sentences failed the check and were dropped.",
    "comma": ", ",
    "and": ", ",
    "colon": ": ",
    "space": " ",
}
_CHINESE = {
    "new": "{count} 条新消息",
    "updates": "{count} 条新进展",
    "stories": "{count} 条消息",
    "failed": "{count} 个来源未能读取",
    "update": "进展",
    "earlier": "此前",
    "note": "编者按",
    "in_brief": "本期要点",
    "differ": "说法不一",
    "comment": "模型点评",
    "also_covered": "其他报道：",
    "and_more": "，另有 {count} 家",
    "also_new": "更多消息",
    "also_this_week": "本周其他消息",
    "omitted": "另有 {count} 条，见完整报告。",
    "not_read": "本期未能读取",
    "undated": "日期不详",
    "unnamed": "来源",
    "untitled": "无标题",
    "zone": "时间均为 {zone} 时区。",
    "quoted": "正文摘自来源原文。",
    "written_by": "由 {model} 撰写，并已对照来源核查。",
    "replaced": "{count} 处表述未通过核查，已改用来源原文。",
    "model_failed": "未能使用模型 {model}：{error}。",
    "by_day": "每日消息数",
    "developing": "持续发展的消息",
    "legend": "█ 新消息  ░ 进展",
    "timeline_legend": "● 首次报道  ○ 进展",
    "day": "日期",
    "story": "消息",
    "count": "合计",
    "archive": "往期",
    "earlier_reports": "更早的报告",
    "feed": "Atom 订阅",
    "steps_failed": "{count} 个步骤失败",
    "what_failed": "失败的步骤",
    "alert_started": "告警",
    "alert_cleared": "已恢复",
    "started": "已触发告警条件。",
    "cleared": "告警条件已不再成立。",
    "condition": "条件",
    "outcome_success": "已完成",
    "outcome_partial": "部分完成",
    "outcome_failure": "未完成",
    "partial": "智能体只完成了部分目标。",
    "stale_label": "数据未更新",
    "stale": "以下为 {time} 的数据。",
    "stale_parts": "有步骤失败，以下内容沿用旧数据（最早为 {time}）：{titles}。",
    "no_rows": "没有数据。",
    "first_rows": "共 {total} 行，显示前 {count} 行。",
    "more_columns": "完整报告中另有 {count} 列：{names}。",
    "cut": "……（另有 {count:,} 个字符）",
    "name": "项目",
    "value": "值",
    "yes": "是",
    "no": "否",
    "chart": "图表",
    "approval": "是否批准 {tool}？",
    "action": "调用 {tool}",
    "call_of": "任务 {job}，步骤 {step}",
    "risk_read": "只读",
    "risk_local_write": "写入本地文件",
    "risk_shared_write": "写入共享数据",
    "risk_external_effect": "对外产生影响",
    "why_asked": "为何需要审批",
    "unasked": "按任务设置，此操作无需审批。",
    "would_change": "将产生的变更",
    "question": "待决定的事项",
    "message": "消息内容",
    "subject": "主题",
    "reason": "智能体给出的理由",
    "reason_unchecked": "以上为模型的原话，未经核查。",
    "call": "完整调用",
    "arguments": "**{tool}**，参数如下：",
    "no_arguments": "**{tool}**，无参数。",
    "as_above": "即上文的消息内容",
    "It changes data that others use.": "此操作会修改他人也在使用的数据。",
    "It has an effect outside this job.": "此操作的影响超出本任务。",
    "This step asks for approval.": "此步骤要求审批。",
    "An earlier attempt was cut off, so this may have been done already. Look before you approve.": (
        "上一次尝试被中断，此操作可能已经执行，请先核实再批准。"
    ),
    "point": "{label}：{value}",
    "point_first": "起点 {value}（{label}）",
    "point_last": "终点 {value}（{label}）",
    "point_highest": "最高 {value}（{label}）",
    "point_lowest": "最低 {value}（{label}）",
    "y_by_x": "{y}（按{x}）",
    "rows": "行数",
    "other": "其他（{count:,} 项）",
    "nothing_to_draw": "没有可绘制的数据。",
    "combined_sum": "{x}相同的行已求和。",
    "combined_mean": "{x}相同的行已取平均值。",
    "combined_min": "{x}相同的行取最小值。",
    "combined_max": "{x}相同的行取最大值。",
    "unplaced": "{count:,} 行缺少{x}，未绘制。",
    "largest_only": "共 {total:,} 项，显示最大的 {count} 项。",
    "too_many_bars": "{count:,} 根柱子无法排下，已改为折线图。",
    "thinned": "共 {count:,} 个点，按各区间的最高值和最低值绘制。",
    "no_font": "{labels}。本机缺少相应字体，图中以编号代替。",
    "new_stories": "新消息",
    "untranslated": "{count} 条标题保留原文。",
    "dash": " — ",
    "semicolon": "；",
    "stop": "。",
    "summary": "摘要",
    "has_rows": "{step}共 {count:,} 行。",
    "stat_total": "合计 {value}",
    "stat_average": "平均 {value}",
    "stat_highest": "最高 {value}",
    "stat_lowest": "最低 {value}",
    "stat_up": "比{other}增长 {value}%",
    "stat_down": "比{other}下降 {value}%",
    "aside": "（{text}）",
    "plain_summary": "以上为直接统计的结果，未使用模型。",
    "none_passed": "{model} 所写内容均未通过核查。",
    "summary_by": "由 {model} 撰写，并已对照数据核查。",
    "dropped": "{count} 句未通过核查，已删去。",
    "comma": "，",
    "and": "、",
    "colon": "：",
    "space": "",
}
# Not strftime, whose names follow the machine's locale.
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


@dataclass(frozen=True)
class Wording:
    """Any language but Chinese gets the English words."""

    language: str

    @property
    def chinese(self) -> bool:
        return self.language.partition("-")[0] == "zh"

    def say(self, key: str, **values: object) -> str:
        words = _CHINESE if self.chinese else _ENGLISH
        singular = words.get(f"{key}_one") if values.get("count") == 1 else None
        return (singular or words[key]).format(**values)

    def known(self, key: str, otherwise: str) -> str:
        """The words for a key that comes from elsewhere, and may have none."""
        return (_CHINESE if self.chinese else _ENGLISH).get(key, otherwise)

    def clock(self, moment: datetime, today: datetime) -> str:
        """A day and time in the zone of `today`."""
        local = moment.astimezone(today.tzinfo)
        return f"{self.day(local, year=local.year != today.year)} {local:%H:%M}"

    def day(self, day: date, *, year: bool = False) -> str:
        if self.chinese:
            return f"{day.year}年" * year + f"{day.month}月{day.day}日"
        return f"{day.day} {_MONTHS[day.month - 1]}" + f" {day.year}" * year

    def short_day(self, day: date) -> str:
        """For a chart's axis: with no Chinese characters, which the machine may have no font for."""
        return f"{day.month}/{day.day}" if self.chinese else self.day(day)

    def weekday(self, day: date) -> str:
        return f"周{'一二三四五六日'[day.weekday()]}" if self.chinese else _WEEKDAYS[day.weekday()]

    def moment(self, moment: datetime | None, today: datetime) -> str:
        """A source's time in the zone of `today`. Exact midnight means that only the day is known."""
        if moment is None:
            return self.say("undated")
        local = moment.astimezone(today.tzinfo)
        for clock in (local, moment):
            if not (clock.hour or clock.minute or clock.second):
                return self.day(clock, year=clock.year != today.year)
        return self.clock(moment, today)
