"""Pipelines in a folder, with tools that a test steers and watches."""

import json
from typing import Any

from prefect_digest import Context, Output, Plan, ToolError, tool
from prefect_digest.jobs.loading import load_job
from prefect_digest.ledger import open_ledger
from prefect_digest.tools import tool as registry


def card(id, tool="emit", *needs, **keys):
    """Keys that a card does not have are the tool's arguments."""
    own = {"expect", "when", "on_failure", "title", "show", "system", "approval", "retries", "timeout"}
    arguments = {key: keys.pop(key) for key in set(keys) - own}
    return {"id": id, "tool": tool, "needs": list(needs), "with": arguments, **keys}


def statuses(result):
    return {step["id"]: step["status"] for step in result["steps"]}


class Plant:
    """`emit` gives `values[step]` or its `value`; `change` adds its step to `changed`, and can be undone."""

    def __init__(self, folder, web, monkeypatch):
        self.folder, self.web = folder, web
        self.hook = {"type": "webhook", "url": web.add("/hooks/readers", "ok")}
        self.owner = {"type": "webhook", "url": web.add("/hooks/owner", "ok")}
        self.ran, self.changed, self.undone = [], [], []
        self.values, self.given, self.broken, self.during = {}, {}, set(), {}
        monkeypatch.setattr("prefect_digest.flows.calls.FIRST_RETRY_SECONDS", 0.001)
        self._define_tools()

    def _enter(self, step):
        self.ran.append(step)
        self.during.get(step, lambda: None)()
        if step in self.broken:
            raise ConnectionError(f"{step} is down")

    def _define_tools(self):
        @tool(risk="read", stops_itself=True)
        def emit(context: Context, value: Any = 1, path: str = "", url: str = "", count: int = 0):
            self.given[context.step] = path or url or value
            self._enter(context.step)
            value = self.values.get(context.step, value)
            return Output(summary=f"{context.step} gave {value}", values={"value": value}, cursor=value)

        @tool(risk="shared_write", stops_itself=True)
        def change(context: Context, value: Any = 1):
            self._enter(context.step)
            self.changed.append(context.step)
            return Output(summary=f"{context.step} changed", undo=context.step, values={"value": value})

        @change.plan
        def _(context: Context, value: Any = 1):
            return Plan(summary=f"would set {context.step} to {value}", basis=str(value))

        @change.undo
        def _(context: Context):
            if f"undo {context.step}" in self.broken:
                raise ToolError("the table is locked")
            self.undone.append(context.undoing.undo)

    def close(self):
        for name in ("emit", "change"):
            del registry._defined[name]

    def job(self, *steps, name="plant", **keys):
        """Write a job file. JSON is YAML too."""
        path = self.folder / f"{name}.yaml"
        path.write_text(json.dumps({"name": name, "kind": "pipeline", "steps": steps, **keys}))
        return path

    def sending(self, *steps, **keys):
        return self.job(*steps, **{"deliver": [self.hook], "approval": "never"} | keys)

    def preview(self, file, now):
        from prefect_digest.pipelines.preview import preview

        return preview(open_ledger(), load_job(file), now)

    def messages(self, to="readers"):
        return [request.json["markdown"] for request in self.web.hits(f"/hooks/{to}")]
