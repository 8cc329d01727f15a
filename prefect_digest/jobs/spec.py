"""The base of everything that is written in a job file."""

import re
from collections.abc import Iterable
from datetime import timedelta
from difflib import get_close_matches
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, SecretStr, ValidationInfo, model_validator

from prefect_digest import secrets


def unknown(what: str, typed: str, known: Iterable[str]) -> str:
    """Say that `typed` is not known, with the nearest spelling or else all the choices."""
    choices = sorted(known)
    if not re.fullmatch(r"[\w ./+-]{0,64}", typed) or typed.count("/") > 2:
        return f"unknown {what}, not shown as it may be a secret; is the key before a value missing?"
    nearest = get_close_matches(typed, choices, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {what} '{typed}'; {hint}"


def key_of(typed: object) -> str:
    """`Max-Stories` and `max stories` both mean `max_stories`."""
    return re.sub(r"[-\s]+", "_", str(typed).strip().lower())


def _defaults_as_typed(schema: dict[str, Any], model: type[BaseModel]) -> None:
    """Forms and editors should offer `20s`, where pydantic would write `PT20S`."""
    from prefect_digest.jobs.fields import format_duration

    for name, field in model.model_fields.items():
        if isinstance(field.default, timedelta) and name in schema.get("properties", {}):
            schema["properties"][name]["default"] = format_duration(field.default)


class Spec(BaseModel):
    """A mapping in a job file. Keys may be typed in any case, and one left empty counts as absent."""

    model_config = ConfigDict(
        extra="forbid",
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        defer_build=True,
        json_schema_extra=_defaults_as_typed,
    )

    mistaken: ClassVar[dict[str, str]] = {}
    """Keys that people guess, and the one that each should be, where the nearest spelling would mislead."""

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, written: Any) -> Any:
        if not isinstance(written, dict) or cls.model_config.get("extra") != "forbid":
            return written
        known = [field.alias or name for name, field in cls.model_fields.items()]
        tidied: dict[str, Any] = {}
        for typed, value in written.items():
            key = key_of(typed)
            if key in cls.mistaken:
                raise ValueError(f"unknown key '{key}'; did you mean '{cls.mistaken[key]}'?")
            if key not in known:
                raise ValueError(unknown("key", key, known))
            if key in tidied:
                raise ValueError(f"the key '{key}' is given twice")
            if value is not None:
                tidied[key] = value
        return tidied

    def resolved(self) -> Self:
        """A copy with each `${NAME}` filled in from the environment. Raises `MissingSecret`."""
        return self.model_copy(
            update={name: resolve(getattr(self, name)) for name in type(self).model_fields}
        )


def resolve(value: Any) -> Any:
    """The value with each `${NAME}` in it filled in."""
    match value:
        case SecretStr():
            secret = secrets.expand(value.get_secret_value())
            secrets.conceal(secret)
            return SecretStr(secret)
        case str():
            return secrets.expand(value)
        case list():
            return [resolve(each) for each in value]
        case dict():
            return {key: resolve(each) for key, each in value.items()}
        case Spec():
            return value.resolved()
    return value


class Extension(Spec):
    """A spec that is chosen by its `type` key, such as a source or a channel.

    A family's base class sets `types = {}`. Any subclass that declares `type: Literal["x"] = "x"`
    joins that family as it is defined, whether it is built in or a user's.
    """

    types: ClassVar[dict[str, Any]]
    type: str

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        super().__pydantic_init_subclass__(**kwargs)
        name = cls.model_fields["type"].default
        if isinstance(name, str) and not (name in cls.types and issubclass(cls, cls.types[name])):
            cls.types[name] = cls

    @classmethod
    def from_shorthand(cls, written: str) -> dict[str, Any]:
        """The mapping that a bare string stands for."""
        raise ValueError(f"expected a mapping with a 'type' from {', '.join(sorted(cls.types))}")

    @classmethod
    def choose(cls, written: Any, info: ValidationInfo) -> Any:
        """Validate `written` as the member of this family that it names."""
        if isinstance(written, cls):
            return written
        if isinstance(written, str):
            written = cls.from_shorthand(written.strip())
        if not isinstance(written, dict):
            raise ValueError("expected a mapping such as {type: ..., url: ...}")
        key = next((key for key in written if str(key).lower() == "type"), None)
        if key is None:
            raise ValueError(f"the key 'type' is missing; choose from {', '.join(sorted(cls.types))}")
        name = str(written[key]).strip().lower()
        if name not in cls.types:
            raise ValueError(unknown("type", name, cls.types))
        return cls.types[name].model_validate(written | {key: name}, context=info.context)
