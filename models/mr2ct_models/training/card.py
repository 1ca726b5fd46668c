"""The model card of an exported bundle. It names no patient and no path."""

from pathlib import Path

import jinja2

import mr2ct_models
from mr2ct.bundle.manifest import Manifest
from mr2ct_models.preparation.cases import patients_of
from mr2ct_models.training.run import Plan
from mr2ct_models.training.validation import Scores


def write_card(manifest: Manifest, plan: Plan, scores: Scores | None, disagreement_hu: float) -> str:
    cases, start = plan.split.training, plan.recipe.generator.start_from
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template("card.md.j2").render(
        model=manifest,
        recipe=plan.recipe,
        processes=plan.processes,
        paired=len(patients_of(case for case in cases if case.paired)),
        only_mr=sum(not case.ct for case in cases),
        only_ct=sum(not case.mr for case in cases),
        parent=mr2ct_models.load(start).manifest if start and start in mr2ct_models.names() else None,
        scores=scores,
        disagreement_hu=disagreement_hu,
    )
