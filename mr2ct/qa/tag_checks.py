"""Runs the checks that compare the MR's tags with what the model is for."""

from mr2ct.bundle.manifest import Description
from mr2ct.io.dicom.read.acquisition import Acquisition
from mr2ct.io.series import Series
from mr2ct.qa.checks.position import check_position
from mr2ct.qa.checks.resolution import check_resolution
from mr2ct.qa.checks.sequence import check_sequence
from mr2ct.qa.checks.validation import check_validation
from mr2ct.qa.record import Check


def run_tag_checks(mr: Series, acquisition: Acquisition, model: Description) -> list[Check]:
    """The checks that need neither pixels nor the site's record."""
    return [
        check_sequence(acquisition, model),
        check_position(acquisition, model.qa),
        check_resolution(mr.image.GetSpacing(), model.qa),
        check_validation(model),
    ]
