"""What a bad request is told. No message repeats more than a little of the input."""

import json
import re
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError

from tastebits.errors import OPTION, InputError
from tastebits.eventlog.entries import KeyReusedError, StoreDownError, TooManyEventsError
from tastebits.web.server.access import DeniedError
from tastebits.web.server.guard import too_large
from tastebits.web.server.responses import refuse

_SHOWN_FAULTS = 5
_STATUSES: dict[type, int] = {DeniedError: 403, KeyReusedError: 422, TooManyEventsError: 429}
_ROW_OF_A_TABLE = re.compile(r"the table, row [\d,]+: ")  # the route has named it already
_FIELDS = {"year": "year_from to year_to"}
_PLAIN_WORDS = {
    "missing": "is missing",
    "extra_forbidden": "is not a field of this request (see /docs)",
    "model_attributes_type": "should be a JSON object",
    "dict_type": "should be a JSON object",
    "model_type": "should be a JSON object",
    "json_invalid": "should be written as JSON",
    "string_pattern_mismatch": "is empty, or holds a control character",
    "list_type": "should be a list",
    "int_parsing": "should be a whole number",
    "int_from_float": "should be a whole number",
    "string_too_short": "is empty",
    "too_short": "is empty",
    "too_long": "takes up to {max_length:,} entries",
}
_UNREADABLE: dict[type, str] = {
    UnicodeDecodeError: "it is not UTF-8 text",
    RecursionError: "it is nested too deeply",
    ValueError: "a number in it has too many digits",
}


async def _too_large(request: Request, error: Exception) -> Response:
    return too_large(request.scope)


async def _bad_input(request: Request, error: Exception) -> Response:
    return refuse(_STATUSES.get(type(error), 400), with_fields(str(error)))


async def _store_down(request: Request, error: Exception) -> Response:
    request.app.state.live.note_failure(str(error))  # the cause is for whoever runs the server
    refusal = refuse(503, "the store is down; send this again, with the same Idempotency-Key")
    refusal.headers["Retry-After"] = "1"
    return refusal


def with_fields(message: str) -> str:
    """Return a message of the library with its options spelled as fields, and without its rows."""
    message = _ROW_OF_A_TABLE.sub("", message)
    return OPTION.sub(_as_field, message)


def _as_field(option: re.Match[str]) -> str:
    name, value = option.groups()
    if name == "model":  # which no request can choose
        return f"the {value} model"
    return _FIELDS.get(name, name) + (value and f"={value}")


async def _unreadable(request: Request, error: Exception) -> Response:
    cause = _UNREADABLE.get(type(error.__cause__), "it did not arrive whole")
    return refuse(400, f"the body cannot be read as JSON: {cause}")


async def _bad_request(request: Request, error: Any) -> Response:
    if isinstance(error.body, bytes):
        return refuse(415, "send JSON, with 'Content-Type: application/json'")
    if isinstance(error.__cause__, json.JSONDecodeError):
        return refuse(400, f"the body is not valid JSON: {_syntax_fault(error.__cause__)}")
    return refuse(422, "; ".join(map(_field_fault, error.errors()[:_SHOWN_FAULTS])))


def _syntax_fault(error: json.JSONDecodeError) -> str:
    if error.pos >= len(error.doc):
        return "it ends too soon"
    cause = error.msg.removesuffix(" at")
    return f"{cause[0].lower()}{cause[1:]} at line {error.lineno}, column {error.colno}"


def _field_fault(fault: dict[str, Any]) -> str:
    name, *steps = fault["loc"][1:4] or ["the body"]
    place = str(name)[:40] + "".join(f"[{repr(step)[:40]}]" for step in steps[:1])
    if len(steps) == 2 and isinstance(steps[0], int):  # a field of a row
        place += f".{str(steps[1])[:40]}"
    if words := _PLAIN_WORDS.get(fault["type"]):
        return f"{place} {words.format(**fault.get('ctx', {}))}"
    _, should, demand = fault["msg"].partition(" should ")
    return f"{place}{should}{demand}" if should else f"{place}: {fault['msg']}"


HANDLERS: dict[Any, Any] = {
    InputError: _bad_input,
    StoreDownError: _store_down,
    RequestValidationError: _bad_request,
    400: _unreadable,
    413: _too_large,
}
