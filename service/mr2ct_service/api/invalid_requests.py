"""Says in plain words what is wrong with a request's parameters or JSON, in place of the validator's own text."""

from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError

_ADVICE_BY_NAME = {
    "reason": "Give a reason, of up to 2,000 characters.",
    "checks": 'Give `checks` as a list of the checks\' names, such as ["distortion"].',
    "model": "Name a model with `model`. GET /v1/models lists them.",
    "series": "Give the series' ID, number or UID: letters, digits, dots and hyphens, and commas between several.",
    "cursor": "Give `cursor` as the `next_cursor` of the page before.",
    "patient": "Search with up to 200 characters of the patient's name or ID.",
    "limit": "Give `limit` as a whole number from 1 to 1,000.",
    "wait": "Give `wait` as a number of seconds, 0 or more.",
}


def explain(error: RequestValidationError) -> str:
    """One sentence for each wrong field. None quotes the value, which could name a patient."""
    return " ".join(dict.fromkeys(map(_sentence, error.errors())))


def _sentence(fault: Mapping[str, Any]) -> str:
    names = [part for part in fault["loc"][1:] if isinstance(part, str)]
    if not names:
        return "Send a JSON object as the body, with Content-Type: application/json."
    name, context = names[0], fault.get("ctx", {})
    if fault["type"] == "extra_forbidden":
        return "The body has a field that this request does not take. /docs lists the fields."
    if name in _ADVICE_BY_NAME:
        return _ADVICE_BY_NAME[name]
    if "expected" in context:
        return f"Give `{name}` as {context['expected']}."
    if "max_length" in context:
        return f"`{name}` is longer than {context['max_length']} characters."
    return f"`{name}` is missing or has the wrong form. /docs says what it takes."
