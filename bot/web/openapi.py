"""The OpenAPI document, made from the route table and its records. It holds nothing of the installation."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from bot.web import bodies, replies, ticket_replies
from bot.web.replies import Error, Page, Refused
from bot.web.routes import PREFIX, Json, Route

_TEXT = {"type": "string", "minLength": 1}
_NUMBER = {"type": "integer", "minimum": 1}
# By the part of the path that comes before them.
_PARAMETERS = {
    "routines": ("The routine's handle.", _TEXT),
    "watchers": ("The watcher's ID, such as W-3.", _TEXT),
    "runs": ("The run's ID.", _NUMBER),
    "inbox": ("The event's ID.", _NUMBER),
    "tickets": ("The ticket's ID, such as T-12.", _TEXT),
    "followups": ("The follow-up's ID, such as F-7.", _TEXT),
    "projects": ("The ID of the project's channel.", _TEXT),
    "repos": ("The repo's name.", _TEXT),
    "steps": ("The step's key.", _TEXT),
    "templates": ("The template's name.", _TEXT),
    "connections": ("The connection's name.", _TEXT),
}
_ERRORS = {
    401: "The token is missing or wrong.",
    404: "Something that the request names does not exist.",
    413: "The body is too large.",
    422: "The input is bad, or asks for what cannot be done now.",
    503: "The service is starting or stopping, or cannot reach its database or Slack. Try again after `Retry-After`.",
}
_NULL = {"type": "null"}

_References = dict[tuple[Any, JsonSchemaMode], JsonSchemaValue]


class _Schemas(GenerateJsonSchema):
    """Requests as `fields.read` takes them: with no unknown field, and no null in the place of a value."""

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described = super().model_schema(schema)
        described.pop("title", None)
        described.pop("additionalProperties", None)  # an answer may gain fields
        if self.mode == "validation":
            properties = {name: _without_null(each) for name, each in described["properties"].items()}
            described |= {"properties": properties, "additionalProperties": False}
        return described

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        described = super().default_schema(schema)
        if self.mode == "serialization" or isinstance(schema.get("default"), BaseModel | None):
            described.pop("default", None)
        return described

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        """A list of one may be given as that one."""
        described = super().function_before_schema(schema)
        if self.mode == "validation" and described.get("type") == "array":
            return {"anyOf": [described, described["items"]]}
        return described

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def normalize_name(self, name: str) -> str:
        return super().normalize_name(name).replace("_", "")


def document(table: Sequence[Route]) -> Json:
    records: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Error, "serialization"), (Refused, "serialization")]
    records += [(_record(route.answer), "serialization") for route in table]
    records += [(_record(route.body), "validation") for route in table if route.body]
    references, schemas = models_json_schema(
        list(dict.fromkeys(records)), ref_template="#/components/schemas/{model}", schema_generator=_Schemas
    )
    paths: dict[str, Json] = {f"{PREFIX}/openapi.json": {"get": _own_operation()}}
    for route in table:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, references)
    errors = {
        str(status): _content(references[Refused if status == 422 else Error, "serialization"], description=meaning)
        for status, meaning in _ERRORS.items()
    }
    errors["503"]["headers"] = {"Retry-After": {"description": "In seconds.", "schema": {"type": "integer"}}}
    token = {"type": "http", "scheme": "bearer", "description": "WATCHBILL_API_TOKEN, which may do everything."}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Watchbill", "version": "1", "description": "Times are in UTC. Lists are newest first."},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas["$defs"], "responses": errors, "securitySchemes": {"token": token}},
    }


def _record(named: type[BaseModel] | str) -> type[BaseModel]:
    if not isinstance(named, str):
        return named
    if listed := re.fullmatch(r"Page\[(\w+)\]", named):
        return Page[_record(listed[1])]  # type: ignore[misc, return-value]
    record: type[BaseModel] = (vars(bodies) | vars(replies) | vars(ticket_replies))[named]
    return record


def _operation(route: Route, references: _References) -> Json:
    parameters = [
        {"name": name, "in": "path", "required": True, "description": meaning, "schema": schema}
        for noun, name in re.findall(r"(\w+)/\{(\w+)\}", route.path)
        for meaning, schema in [_PARAMETERS[noun]]
    ]
    statuses = {401, 503, *((404, 422) if parameters or route.body else ())}
    if route.query:
        asked = route.query.model_json_schema(schema_generator=_Schemas)["properties"]
        parameters += [{"name": name, "in": "query", "schema": schema} for name, schema in asked.items()]
        statuses.add(422)
    words = re.findall(r"\w+", re.sub(r"\{(\w+)\}", r"by \1", route.line.lower()))
    operation: Json = {"operationId": "_".join(words), "summary": route.summary, "tags": words[1:2]}
    if parameters:
        operation["parameters"] = parameters
    if route.body:
        operation["requestBody"] = _content(references[_record(route.body), "validation"], required=True)
        statuses.add(413)
    answer = _content(references[_record(route.answer), "serialization"], description="It is done.")
    return {**operation, "responses": {str(route.status): answer, **_errors(*sorted(statuses))}}


def _own_operation() -> Json:
    responses = {"200": _content({"type": "object"}, description="This document."), **_errors(503)}
    return {"operationId": "get_openapi", "summary": "Describe the API", "security": [], "responses": responses}


def _errors(*statuses: int) -> Json:
    return {str(status): {"$ref": f"#/components/responses/{status}"} for status in statuses}


def _content(schema: JsonSchemaValue, **more: object) -> Json:
    return {**more, "content": {"application/json": {"schema": schema}}}


def _without_null(schema: JsonSchemaValue) -> JsonSchemaValue:
    if _NULL not in schema.get("anyOf", ()):
        return schema
    rest = {key: value for key, value in schema.items() if key != "anyOf"}
    choices = [each for each in schema["anyOf"] if each != _NULL]
    return rest | (choices[0] if len(choices) == 1 else {"anyOf": choices})
