"""The JSON Schema of job files, for editors. It describes the short forms that validators accept, too."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from prefect_digest.delivery.channel import Channel
from prefect_digest.jobs.loading import KINDS, job_class
from prefect_digest.sources.source import Source


def job_schema() -> dict[str, Any]:
    kinds = [job_class(kind) for kind in KINDS]  # Importing them registers the built-in sources.
    families = {"Source": Source.types, "Channel": Channel.types}
    members: list[type[BaseModel]] = [member for types in families.values() for member in types.values()]
    members += kinds
    references, shared = models_json_schema([(model, "validation") for model in dict.fromkeys(members)])
    definitions: dict[str, Any] = shared["$defs"]
    for family, types in families.items():
        choices = [references[member, "validation"] for member in dict.fromkeys(types.values())]
        for choice in choices:
            definition = definitions[choice["$ref"].rpartition("/")[2]]
            definition["required"] = ["type", *definition.get("required", [])]
        definitions[family] = {"anyOf": [{"type": "string"}, *choices]}
    for definition in definitions.values():
        for name, field in definition.get("properties", {}).items():
            definition["properties"][name] = _as_typed(field)
    definitions["ToolEntry"] = {"anyOf": [{"type": "string"}, definitions["ToolEntry"]]}
    definitions["Limit"]["properties"]["rate"] = {"type": "string", "examples": ["5/s", "100/min"]}
    chosen: dict[str, Any] = references[job_class("brief"), "validation"]
    # By its key, so that an editor reports the faults of that kind alone.
    for kind, key in KINDS.items():
        if kind != "brief":
            chosen = {
                "if": {"required": [key]},
                "then": references[job_class(kind), "validation"],
                "else": chosen,
            }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **chosen, "$defs": definitions}


def _as_typed(field: dict[str, Any]) -> dict[str, Any]:
    """One value may stand for a list, a number for text, and a time needs no zone."""
    field = {key: value for key, value in field.items() if key != "format"}
    if "anyOf" in field:
        return field | {"anyOf": [_as_typed(choice) for choice in field["anyOf"]]}
    if field.get("type") == "array":
        item = _as_typed(field.pop("items"))
        notes = {key: field.pop(key) for key in ("title", "description", "default") if key in field}
        return notes | {"anyOf": [field | {"items": item}, item]}
    if field.get("type") == "string" and not {"const", "enum", "examples"} & set(field):
        return field | {"type": ["string", "number"]}
    return field
