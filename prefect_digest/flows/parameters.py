"""What the flows of all kinds share about their parameters."""

from typing import Annotated, Any

from prefect import Flow
from pydantic import BeforeValidator
from pydantic_core import to_jsonable_python

FileName = Annotated[str, BeforeValidator(lambda path: str(path or ""))]


class PlainFlow(Flow[..., Any]):
    """A flow whose parameters pydantic can write as JSON. For that, Prefect would import all of FastAPI."""

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return {name: to_jsonable_python(value, fallback=str) for name, value in parameters.items()}
