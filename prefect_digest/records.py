"""The values that pass between the steps of a job."""

from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, field_validator

from prefect_digest.text import encodable, one_line

Cell = bool | int | float | str | None

_CLAIM_KEYS = {"text", "quote", "url", "published"}
_ITEM_KEYS = {"url", "title", "published"}


class Record(BaseModel):
    """An immutable value that survives a round trip through JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Item(Record):
    """One article, page, document or row. All of its text is plain, never markup."""

    url: str
    title: str
    published: AwareDatetime | None = None
    summary: str = ""
    """What the listing said of it."""
    text: str = ""
    """Its body, a paragraph a line. After the read step, the summary if the body could not be had."""
    outlet: str = ""
    """Who published it, as a reader would name them."""
    source: str = ""
    """The label of the job's source that gave it."""
    weight: float = 1.0
    key: str = ""
    """Its identity, set by the search step: equal for one article under different links."""
    revision: str = ""
    """A hash of its listing, set by the search step: it changes when the entry is edited."""
    standalone: bool = False
    """An event in itself, such as a page's change or a row: news even if worded like an earlier one."""

    _encodable = field_validator("url", "title", "summary", "text", "outlet", "source", "key", "revision")(
        encodable
    )

    @property
    def body(self) -> str:
        return self.text or self.summary


class Failure(Record):
    """A source, model or channel that did not work, and why."""

    source: str
    error: str


class Claim(Record):
    """A statement in a report, with the words that support it and where they stand."""

    text: str
    quote: str
    url: str
    outlet: str = ""
    published: AwareDatetime | None = None
    disputed: bool = False
    """One side of a point on which the sources disagree."""
    unverified: bool = False
    """A translation whose words the check could not compare, so readers are given the quote too."""


def quoting(item: Item, quote: str) -> Claim:
    return Claim(
        text=one_line(quote), quote=quote, url=item.url, outlet=item.outlet, published=item.published
    )


class Earlier(Record):
    """What readers were last told of a story."""

    text: str
    told_at: AwareDatetime


class Telling(Record):
    """A story's appearance in a delivered report."""

    at: AwareDatetime
    kind: Literal["new", "update"]


class Story(Record):
    """One event as an entry of a report."""

    id: str
    kind: Literal["new", "update"] = "new"
    title: str
    items: list[Item]
    """The articles under this entry, the most representative first."""
    score: float = 0.0
    new_facts: list[Claim] = []
    """The source sentences that hold what is new, in an update or a story that moved on while untold."""
    earlier: Earlier | None = None
    featured: bool = False
    claims: list[Claim] = []
    summary: Claim | None = None
    """Its sentence in the summary at the top of the report."""
    comment: str = ""
    """The model's own remark, where the job asks for one."""
    tellings: list[Telling] = []
    """In a review, each time that readers heard of it."""

    def to_json(self) -> dict[str, Any]:
        """The story as `--json` and webhooks give it."""
        return self.model_dump(mode="json", include={"id", "kind", "title", "featured"}) | {
            "claims": [claim.model_dump(mode="json", include=_CLAIM_KEYS) for claim in self.claims],
            "items": [item.model_dump(mode="json", include=_ITEM_KEYS) for item in self.items],
        }


class Span(Record):
    """A run of plain text, which each channel escapes in its own way."""

    text: str
    url: str | None = None
    strong: bool = False


class Line(Record):
    spans: list[Span]
    bullet: bool = False


class Section(Record):
    """Lines that belong in one chat message, such as a story."""

    lines: list[Line]
    stories: int = 0
    """How many stories it stands for. A section of none, such as failed sources, is never cut."""


class Message(Record):
    """A report or a notice in every form that a channel may need. This is what gets approved."""

    title: str
    markdown: str
    text: str
    html: str
    sections: list[Section]
    """The body for chat, without the title."""
    omitted: str = "{count} more in the full report."
    """What chat says of the stories that it had no room for."""
    data: dict[str, Any] = {}
    """Further keys of a webhook's JSON."""


class Exhibit(Record):
    """A table, chart or passage in a report."""

    title: str
    step: str = ""
    text: str = ""
    columns: list[str] = []
    types: list[str] = []
    """DuckDB's type of each column, where known."""
    rows: list[list[Cell]] = []
    """The first of them."""
    total_rows: int = 0
    image: str = ""
    """A PNG in base64. The built-in template then shows it in place of the rows."""
    image_text: str = ""
    """The image in words and numbers, for chat and for those who cannot see it."""
    note: str = ""
    """Small print below it."""
    values: dict[str, Cell] = {}
    """The step's named values, for a user's template and for webhooks."""
    stale_since: AwareDatetime | None = None
    """Set if its data stands in for a failed step's: when it was good."""


class Action(Record):
    """A tool call that waits at the gate, or a question about a step."""

    step: str
    tool: str
    risk: str
    arguments: dict[str, Any] = {}
    summary: str
    """What it would change."""
    reason: str = ""
    """Why an agent wants it."""
    why_a_person: str = ""
    """Empty if the job lets it through unasked."""
    outgoing: Message | None = None
    """What it sends to the job's recipients, if it is a message."""


class Report(Record):
    """What a report says, before it takes any format."""

    id: str
    job: str
    created: AwareDatetime
    stories: list[Story]
    """Best first."""
    failures: list[Failure] = []
    note: str = ""
    """The approver's note for readers."""
    writer: str = ""
    """The model that wrote it; empty for the plain writer."""
    model_failures: list[Failure] = []
    """The models that were tried in vain."""
    claims_passed: int = 0
    """The model's statements that passed the check, headlines and summary included."""
    claims_replaced: int = 0
    """Those that did not, and gave way to the source's own words."""
    claims_dropped: int = 0
    """An agent's that rested on nothing that was read, and were left out."""
    untranslated: int = 0
    """The listed headlines that a model left in another language than the job's."""
    since: AwareDatetime | None = None
    """In a review, the start of the period."""
    exhibits: list[Exhibit] = []
    action: Action | None = None
    """Set if this describes an action for its approver, and is not itself for readers."""
    alert: Literal["started", "cleared"] | None = None
    """Under `send_when`, what has happened to the condition."""
    condition: str = ""
    """That condition, as the job words it."""
    outcome: str = ""
    """An agent's verdict on its run."""
    file_only: bool = False
    """Whether it is kept from the job's recipients."""

    @property
    def is_for_recipients(self) -> bool:
        return bool(self.action.outgoing) if self.action else not self.file_only

    @property
    def headlines(self) -> list[str]:
        """What it holds, a line each, for its approver."""
        if self.action:
            return [f"{self.action.tool}: {self.action.summary}"]
        return [each.title for each in self.stories] + [each.title for each in self.exhibits]
