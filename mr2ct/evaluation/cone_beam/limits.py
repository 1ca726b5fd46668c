"""The limits on the figures, and the checks that follow from them.

A trunk changes from day to day, by breathing and by gas, so its limits are wider than those of a head or limb.
`benchmarks/cone_beam.py` has the cases that they were set on.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from mr2ct.bundle.limits import Level, Limit
from mr2ct.evaluation.cone_beam.record import AgreementCheck, AgreementName, BodyPart, Figures, JudgedFigure

SMALLEST_BONE_ML = 40.0
SKIN_PATCH_MM: dict[BodyPart, float] = {"head or limb": 6.0, "trunk": 12.0}


@dataclass(frozen=True)
class _Criterion:
    """A figure and its limit. `complaint` is the sentence for a value outside it, and `trunk` a trunk's limit."""

    figure: str
    label: str
    limit: Limit | None = None
    complaint: str = ""
    trunk: Limit | None = None


def _at_least(review: float, fail: float | None = None) -> Limit:
    return Limit(review_below=review, fail_below=fail, source="", patients=0)


def _at_most(review: float, fail: float | None = None) -> Limit:
    return Limit(review_above=review, fail_above=fail, source="", patients=0)


def _between(review: tuple[float, float], fail: tuple[float, float]) -> Limit:
    return _at_least(review[0], fail[0]).model_copy(update={"review_above": review[1], "fail_above": fail[1]})


_CRITERIA: dict[AgreementName, list[_Criterion]] = {
    "field": [
        _Criterion("compared_ml", "Tissue compared, ml", _at_least(500), "Only {:.0f} ml of tissue could be compared."),
        _Criterion(
            "bone_ml", "Bone compared, ml", _at_least(SMALLEST_BONE_ML), "Only {:.0f} ml of bone could be compared."
        ),
        _Criterion(
            "skin_area_cm2",
            "Skin compared, cm²",
            _at_least(50),
            "The field shows too little skin to judge the outline: {:.0f} cm².",
        ),
        _Criterion(
            "covered_percent",
            "Share of the field's tissue that the synthetic CT covers, %",
            _at_least(50),
            "The synthetic CT covers only {:.0f} % of the tissue in the field.",
        ),
        _Criterion(
            "above_ml",
            "Tissue above the end of the synthetic CT, ml",
            _at_most(30),
            "The cone-beam CT shows {:.0f} ml of tissue above the end of the synthetic CT.",
            trunk=Limit(source="", patients=0),
        ),
    ],
    "registration": [
        _Criterion(
            "bone_correlation",
            "Correlation of bone",
            _at_least(0.82, 0.76),
            "The bone does not match in any position (correlation {:.2f}): another patient, or wrong bone. "
            "The shift and the other figures rest on that match.",
            trunk=_at_least(0.77, 0.7),
        ),
        _Criterion(
            "lead_over_mirror",
            "Its lead over the mirror image",
            _at_least(0, -0.02),
            "The synthetic CT fits better with left and right exchanged.",
        ),
        _Criterion(
            "lead_over_rival",
            "Its lead over the next best position",
            _at_least(0.04),
            "Another position fits about as well, such as one vertebra further. Check the match by eye.",
        ),
        _Criterion(
            "largest_turn_deg",
            "Largest turn, °",
            _at_most(10),
            "The match needs a turn of {:.0f}°, which is more than a set-up error.",
        ),
    ],
    "bone": [
        _Criterion(
            "missing_bone_ml",
            "Largest piece of bone that the synthetic CT lacks, ml",
            _at_most(4, 10),
            "The synthetic CT lacks {:.0f} ml of bone in one place.",
            trunk=_at_most(10, 25),
        ),
        _Criterion(
            "false_bone_ml",
            "Largest piece of bone that only the synthetic CT has, ml",
            _at_most(3, 10),
            "The synthetic CT has {:.0f} ml of bone in one place where the cone-beam CT has none.",
            trunk=_at_most(8, 25),
        ),
        _Criterion(
            "bone_dice",
            "Dice of bone",
            _at_least(0.7, 0.55),
            "The bone overlaps poorly (Dice {:.2f}).",
            trunk=_at_least(0.55, 0.4),
        ),
        _Criterion(
            "bone_contrast_ratio",
            "Contrast of bone, synthetic over cone-beam",
            _between((0.6, 1.8), (0.3, 3)),
            "The synthetic bone has {:.1f} times the contrast of that in the cone-beam CT.",
        ),
    ],
    "skin": [
        _Criterion(
            "skin_median_mm",
            "Median skin distance, mm",
            _between((-3, 1.5), (-5, 4)),
            "The synthetic skin lies {:+.1f} mm from the skin of the day (positive is outside it).",
            trunk=_between((-3.5, 3.5), (-5, 5)),
        ),
        _Criterion(
            "skin_patch_cm2",
            "Largest patch that is off by over {patch_mm:g} mm, cm²",
            _at_most(25, 80),
            "A patch of {:.0f} cm² of skin is off by over {patch_mm:g} mm.",
            trunk=_at_most(30, 100),
        ),
        _Criterion(
            "false_body_ml",
            "Largest piece of body where the cone-beam CT has air, ml",
            _at_most(12, 50),
            "The synthetic CT has {:.0f} ml of body in one place where the cone-beam CT has air.",
            trunk=_at_most(150),
        ),
        _Criterion("skin_p95_mm", "95th percentile of the skin distance's size, mm"),
    ],
    "path-length": [
        _Criterion(
            "path_median_percent",
            "Median path-length difference, %",
            _between((-4, 3.5), (-7, 6)),
            "Water-equivalent paths differ by {:+.1f} %.",
            trunk=_between((-6, 5), (-10, 9)),
        ),
        _Criterion("path_median_mm", "Median path-length difference, mm"),
        _Criterion(
            "path_p95_mm",
            "95th percentile of the difference's size, mm",
            _at_most(9, 18),
            "One path in twenty differs by over {:.0f} mm.",
            trunk=_at_most(18, 35),
        ),
        _Criterion(
            "false_air_ml",
            "Largest pocket of air that only the synthetic CT has, ml",
            _at_most(3, 20),
            "The synthetic CT has {:.0f} ml of air in one place where the cone-beam CT has tissue.",
            trunk=_at_most(40, 200),
        ),
    ],
}
_SOUND: dict[AgreementName, str] = {
    "field": "The field holds enough tissue, bone and skin to compare. Nothing outside it was examined.",
    "registration": "The bone matches in one position.",
    "bone": "The bone agrees within its limits.",
    "skin": "The skin that the field shows agrees within its limits.",
    "path-length": "Water-equivalent paths within the field agree within their limits.",
}


def judge_figures(figures: Figures, body_part: BodyPart) -> list[AgreementCheck]:
    """Returns the checks on the figures. A figure that could not be measured asks for review."""
    checks = []
    for name, criteria in _CRITERIA.items():
        measurements = [_measurement(criterion, figures, body_part) for criterion in criteria]
        complaints = [
            "It could not be measured."
            if one.value is None
            else criterion.complaint.format(one.value, patch_mm=SKIN_PATCH_MM[body_part])
            for criterion, one in zip(criteria, measurements, strict=True)
            if one.level != "pass"
        ]
        message = " ".join(dict.fromkeys(complaints)) or _SOUND[name]
        checks.append(
            AgreementCheck(name=name, level=worst_level(measurements), message=message, measurements=measurements)
        )
    return checks


def worst_level(judged: Iterable[AgreementCheck | JudgedFigure]) -> Level:
    """Returns the most severe of their levels."""
    return max((one.level for one in judged), key=get_args(Level).index)


def _measurement(criterion: _Criterion, figures: Figures, body_part: BodyPart) -> JudgedFigure:
    limit = criterion.trunk if body_part == "trunk" and criterion.trunk else criterion.limit
    value = getattr(figures, criterion.figure)
    level: Level = "pass"
    if limit:
        level = "review" if value is None else limit.level(value)
    label = criterion.label.format(patch_mm=SKIN_PATCH_MM[body_part])
    return JudgedFigure(name=criterion.figure, label=label, value=value, limit=limit and str(limit), level=level)
