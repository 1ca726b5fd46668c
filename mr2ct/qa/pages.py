"""What every printed report shares: `templates/page.html`, its style, and escaping of all text."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def environment(*template_folders: Path) -> "Environment":
    """Templates in `template_folders` can extend `page.html`, which has the blocks `title` and `body`."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # the CT does not wait for this import

    loader = FileSystemLoader([*template_folders, Path(__file__).with_name("templates")])
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
