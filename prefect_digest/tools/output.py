"""What tools give back. It is small: data stays on disk, and is passed by reference."""

from pydantic import AwareDatetime, JsonValue

from prefect_digest.records import Cell, Exhibit, Item, Message, Record


class Table(Record):
    """A Parquet file."""

    file: str
    """As `Context.path` takes it."""
    rows: int
    columns: dict[str, str]
    """DuckDB's type of each."""


class Output(Record):
    summary: str
    """One line, such as the rows kept, and those dropped and why."""
    table: Table | None = None
    aside: Table | None = None
    """Rows that were set aside, each with its reason."""
    values: dict[str, Cell] = {}
    """Names for `expect`, `when` and `send_when`, besides `rows`."""
    text: str = ""
    """A short result for a model to read."""
    items: list[Item] = []
    """What was read, for claims to cite."""
    exhibits: list[Exhibit] = []
    """What a report shows of this step. Left empty: its table."""
    files: list[str] = []
    """Further files that it wrote with `Context.new_file`."""
    cursor: JsonValue = None
    """How far it read. The job's next run gets this once this one has succeeded."""
    undo: JsonValue = None
    """What the tool needs to take its change back."""
    stale_since: AwareDatetime | None = None
    """Set if it stands in for a failed step, or was made from one that does: when the data was good."""

    @property
    def all_files(self) -> list[str]:
        return [*(table.file for table in (self.table, self.aside) if table), *self.files]


class Plan(Record):
    """What a call would change, for its approver."""

    summary: str
    exhibits: list[Exhibit] = []
    basis: str = ""
    """A hash of the exact change and its target. An approval holds only while this stays the same."""
    needless: Output | None = None
    """Given if it would change nothing. Then nobody is asked, and this stands for the tool's output."""
    message: Message | None = None
    """If given, the change is to send this to the job's `deliver`, which the outbox does."""
