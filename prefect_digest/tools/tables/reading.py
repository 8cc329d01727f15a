"""`read_table`: a file as a table."""

from prefect_digest.jobs.fields import JobPath
from prefect_digest.jobs.spec import Spec
from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Output
from prefect_digest.tools.tables import store
from prefect_digest.tools.tables.names import counted, literal
from prefect_digest.tools.tool import tool


class ReadTable(Spec):
    path: JobPath
    """A CSV, JSON or Parquet file."""


@tool(risk="read", stops_itself=True, reserved=("path",))
def read_table(context: Context, arguments: ReadTable) -> Output:
    """Read a file as a table."""
    with store.connect(context, {}) as connection:
        table = store.save(context, connection.sql(f"FROM {literal(arguments.path)}"))
    return Output(summary=counted(table.rows), table=table)
