"""Calling a tool as a run would, without Prefect."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

from prefect_digest.home import home
from prefect_digest.tools import calling
from prefect_digest.tools.context import Context
from prefect_digest.tools.settings import ToolJob
from prefect_digest.tools.tables.store import read_rows, save_rows
from prefect_digest.tools.tool import find_tool

NOW = datetime(2027, 3, 1, 9, tzinfo=UTC)


class Bench:
    """Inputs are outputs, or lists of rows. Keywords other than `arguments` are the context's."""

    def __init__(self, folder, **job):
        self.folder = folder
        self.job = ToolJob.model_validate(
            {"name": "bench", "kind": "pipeline"} | job, context={"folder": folder}
        )

    def context(self, inputs=None, **fields):
        given = {
            "step": "step",
            "now": NOW,
            "folder": f"outputs/{uuid4().hex}",
            "timeout": timedelta(minutes=1),
        }
        outputs = {
            name: self.output(each) if isinstance(each, list) else each
            for name, each in (inputs or {}).items()
        }
        return Context(job=self.job, root=home(), inputs=outputs, **given | fields)

    def output(self, rows):
        return calling.Output(summary="rows", table=save_rows(self.context(), rows))

    def rows(self, table):
        return list(read_rows(self.context(), table))

    def _bound(self, name, arguments, fields):
        tool = find_tool(name)
        checked = tool.arguments.model_validate(arguments or {}, context={"folder": self.folder})
        return tool, self.context(**fields), checked.resolved()

    def run(self, name, arguments=None, **fields):
        return calling.run(*self._bound(name, arguments, fields))

    def plan(self, name, arguments=None, **fields):
        return calling.plan(*self._bound(name, arguments, fields))

    def undo(self, name, arguments, done, **fields):
        return calling.undo(*self._bound(name, arguments, fields), done)
