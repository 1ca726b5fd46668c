"""Runs the checks that compare the MR's tags with what the model is for."""

from mr2ct.bundle.manifest import Description
from mr2ct.io.dicom.read.acquisition import Acquisition
from mr2ct.io.dicom.read.patient import stated_ages_years
from mr2ct.io.series import Series
from mr2ct.qa.checks.population import check_population
from mr2ct.qa.checks.position import check_position
from mr2ct.qa.checks.resolution import check_resolution
from mr2ct.qa.checks.sequence import check_sequence
from mr2ct.qa.checks.validation import check_validation
from mr2ct.qa.record import Check


def run_tag_checks(mr: Series, acquisition: Acquisition, model: Description) -> list[Check]:
    """Runs the checks that need neither pixels nor the site's record."""
    return [
        check_sequence(acquisition, model),
        check_position(acquisition, model.qa),
        check_population(stated_ages_years(mr.header) if mr.header else [], model.qa),
        check_resolution(mr.image.GetSpacing(), model.qa),
        check_validation(model),
    ]
