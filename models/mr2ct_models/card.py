"""The model card of a bundle. It names no patient and no path."""

from pathlib import Path

import jinja2

from mr2ct.bundle.manifest import Manifest
from mr2ct_models.scores import Scores


def model_card(template: str, manifest: Manifest, scores: Scores | None, **details: object) -> str:
    """The card as Markdown. `template` is a file in `cards/`, and `details` are what it needs besides."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("cards")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template(template).render(model=manifest, scores=scores, **details)
