"""The API's reference page, drawn from its OpenAPI document with no script and nothing from the internet."""

from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader

router = APIRouter(include_in_schema=False)


@router.get("/docs")
def api_reference(request: Request) -> HTMLResponse:
    """The reference page."""
    templates = Environment(loader=PackageLoader("mr2ct_service", "api"), autoescape=True)
    return HTMLResponse(templates.get_template("docs.html").render(api=request.app.openapi(), type_of=_type_of))


def _type_of(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "anyOf" in schema:
        return " or ".join(map(_type_of, schema["anyOf"]))
    if "enum" in schema:
        return " | ".join(map(str, schema["enum"]))
    if "items" in schema:
        return f"list of {_type_of(schema['items'])}"
    return schema.get("format") or schema.get("type", "")
