"""Describes what the API takes and gives in terms of the records that the actions read, so that they cannot differ."""

from collections.abc import Collection
from copy import copy
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema
from pydantic.fields import FieldInfo

Time = Annotated[str, WithJsonSchema({"type": "string", "format": "date-time"})]
Cursor = Annotated[str | None, Field(description="The `cursor` of the next page, or null on the last.")]


class Described(BaseModel):
    """It is only read for the OpenAPI document, so it is not built until then."""

    model_config = ConfigDict(defer_build=True)


def given_fields(
    record: type[BaseModel], *, only: Collection[str] | None = None, optional: Collection[str] = ()
) -> type[Described]:
    """A base class with those fields of a record that people give."""
    chosen: dict[str, FieldInfo] = {}
    for name, field in record.model_fields.items():
        if name not in getattr(record, "derived", ()) and (only is None or name in only):
            chosen[name] = copy(field)
            if name in optional:
                chosen[name].default = None
    return _class_with({name: (field.annotation, field) for name, field in chosen.items()})


def echoes(names: Collection[str]) -> type[Described]:
    """A base class with fields that an answer has, and that a request may send back to no effect."""
    return _class_with({name: (Any, Field(None, json_schema_extra={"readOnly": True})) for name in sorted(names)})


def _class_with(fields: dict[str, tuple[Any, Any]]) -> type[Described]:
    annotations = {name: annotation for name, (annotation, _) in fields.items()}
    values = {name: field for name, (_, field) in fields.items()}
    return type("Fields", (Described,), {"__module__": __name__, "__annotations__": annotations, **values})
