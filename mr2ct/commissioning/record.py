"""From a cohort that passed to the site's commissioning record."""

from pathlib import Path

from mr2ct.commissioning.summary import Cohort
from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.qa.site_record import Commissioned, add_to_record

RECORD_FILE = "commissioning.toml"


def commission(cohort: Cohort, output: Path, record: Path | None) -> str:
    """Adds to `record`, or else the site's, or else one in `output`. Returns a sentence on what it did."""
    if obstacle := _obstacle(cohort):
        return f"Nothing was commissioned: {obstacle}."
    note = f"mr2ct {cohort.software_version}: {len(cohort.cases)} patients, {cohort.options.radiation} dose"
    conversions = [each.provenance for each in cohort.cases if each.provenance]
    try:
        entries = [Commissioned.of(conversions, beam_types=[cohort.options.radiation], note=note)]
    except InputError:
        return "Nothing was commissioned: the cases differ in model, precision, scanner or protocol."
    site = Settings().commissioning_record
    path = record or site or output
    path = path / RECORD_FILE if path.is_dir() else path
    add_to_record(path, entries[:1])
    done = f"Commissioned {entries[0].scanner}, protocol {entries[0].protocol}, in {path}."
    in_use = site and site.resolve() in (path.resolve(), path.resolve().parent)
    return done if in_use else f"{done} Set MR2CT_COMMISSIONING_RECORD to that file for the daily check to read it."


def _obstacle(cohort: Cohort) -> str | None:
    if not cohort.passed:
        return "the cohort is outside its tolerances"
    if not cohort.with_dose:
        return "only images were compared, and commissioning needs dose (--beam)"
    if not all(each.provenance for each in cohort.cases):
        return "to show its model, each case needs its `mr`, or a `synthetic` that is an output folder of `convert`"
    if not all(each.provenance and each.provenance.scanner and each.provenance.protocol for each in cohort.cases):
        return "the MRs do not name their scanner and protocol, as DICOM from a scanner does"
    return None
