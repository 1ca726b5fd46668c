"""Renders the printed reports from `templates/`, with all text escaped."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mr2ct.core.version import __version__

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, **context: Any) -> str:
    """The HTML of a template. A report extends `page.html`, which has the blocks `title` and `body`."""
    return _environment().get_template(template).render(version=__version__, now=datetime.now(UTC), **context)


def number(value: float | None, decimals: int = 2) -> str:
    """A figure as reports print it: a dash if there is none, and zero without a sign."""
    return "–" if value is None else f"{round(value, decimals) + 0.0:.{decimals}f}"


def css_string(text: str) -> str:
    """Text for between the quotes of a CSS string, with every character but letters and digits as its code."""
    return "".join(each if each.isascii() and each.isalnum() else f"\\{ord(each):06x}" for each in text)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # the CT does not wait for this import

    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.filters |= {"number": number, "css_string": css_string}
    return pages
