"""A physicist's signature: from a cohort that passed, or from the site's own validation, to the site's record."""

import shlex
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from mr2ct.commissioning.summary import COHORT_FILE, Cohort, read_cohort
from mr2ct.core.errors import InputError, UsageError
from mr2ct.core.settings import Settings
from mr2ct.qa.provenance import BeamType, Provenance
from mr2ct.qa.record import failures
from mr2ct.qa.site_record import Commissioned, add_to_record
from mr2ct.result.reading import conversion_record

RECORD_FILE = "commissioning.toml"


def sign(
    folders: Sequence[Path], by: str, record: Path | None, beams: Sequence[BeamType] = (), note: str | None = None
) -> tuple[list[Commissioned], Path]:
    """Adds an entry for each cohort, or one for all the results of `convert`, and returns them with the record's file.

    That is `record`, or else the site's, or else one in the first cohort's folder. `beams` are those that the site
    validated with its own tools; a cohort shows its own.
    """
    if not by.strip():
        raise UsageError("Give the name of the person who signs: --by NAME.")
    are_cohorts = [(folder / COHORT_FILE).exists() for folder in folders]
    if all(are_cohorts):
        entries = [_cohort_entry(read_cohort(folder), beams) for folder in folders]
    elif any(are_cohorts):
        raise UsageError("Give either cohorts or results of `convert`, and not both.")
    else:
        entries = [_own_tools_entry([_conversion(folder) for folder in folders], beams)]
    signed = [
        each.model_copy(
            update={"by": by.strip(), "on": date.today(), "note": " ".join(filter(None, (each.note, note)))}
        )
        for each in entries
    ]
    path = record or Settings().commissioning_record or folders[0]
    path = path / RECORD_FILE if path.is_dir() else path
    path.parent.mkdir(parents=True, exist_ok=True)
    add_to_record(path, signed)
    return signed, path


def entry_for(cohort: Cohort) -> Commissioned:
    """The unsigned entry that a cohort supports. If it supports none, the error says why."""
    if not (cohort.with_dose and cohort.options.radiation):
        raise InputError("Only images were compared, and commissioning needs dose (--beam).")
    if failed := [each.name for each in cohort.judgements if not each.passed]:
        raise InputError(f"The cohort did not pass: {'; '.join(failed)}.")
    if not all(each.patient for each in cohort.cases):
        raise InputError(
            "An earlier release ran this cohort. Run `mr2ct cohort` again, on CTs that this one converted."
        )
    if unknown := [each.case.name for each in cohort.cases if not each.provenance]:
        raise InputError(
            f"Case {unknown[0]!r} does not show its model. As `synthetic`, give the output folder of `convert`; or "
            "give `mr` beside slices of this release that still have their DerivationDescription and ImageComments."
        )
    summary = (
        f"mr2ct {cohort.software_version}, {cohort.created:%Y-%m-%d}: {cohort.patients} patient(s). {cohort.headline}."
    )
    return Commissioned.of(
        [each.provenance for each in cohort.cases if each.provenance],
        beam_types=[cohort.options.radiation],
        validated_with="mr2ct cohort",
        note=" ".join([summary, *cohort.options.tolerances.loosened()]),
    )


def how_to_sign(cohort: Cohort, folder: Path) -> str:
    """A sentence with the command that signs a cohort, or with the reason why none can."""
    try:
        entry_for(cohort)
    except InputError as error:
        return f"This cohort cannot be signed. {error}"
    return f"Nothing is commissioned until a physicist signs: mr2ct sign {shlex.quote(str(folder))} --by NAME"


def _cohort_entry(cohort: Cohort, beams: Sequence[BeamType]) -> Commissioned:
    entry = entry_for(cohort)
    if set(beams) - set(entry.beam_types):
        raise UsageError(f"That cohort is of {entry.beam_types[0]} plans, and commissions no others. Leave out --beam.")
    return entry


def _conversion(folder: Path) -> Provenance:
    qa = conversion_record(folder)
    if not qa:
        raise InputError(f"{folder} is the output of neither `mr2ct cohort` nor `mr2ct convert`.")
    if qa.verdict == "fail":
        raise InputError(
            f"The CT in {folder} failed a check ({', '.join(failures(qa.checks))}), so it cannot commission."
        )
    return qa.provenance


def _own_tools_entry(conversions: Sequence[Provenance], beams: Sequence[BeamType]) -> Commissioned:
    scans = len({each.source_series_uid for each in conversions})
    return Commissioned.of(
        conversions,
        beam_types=list(dict.fromkeys(beams)) or ["photon"],
        validated_with="the site's own tools",
        note=f"The site validated the CTs of {scans} MR series with its own tools; mr2ct compared none of them.",
    )
