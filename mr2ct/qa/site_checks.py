"""Runs the checks that consult the site's record, and gathers the provenance that such a record is matched to."""

from datetime import UTC, datetime

import onnxruntime

from mr2ct.core.settings import Settings
from mr2ct.core.version import __version__
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.read.acquisition import Acquisition
from mr2ct.io.series import Series
from mr2ct.qa.checks.commissioning import check_commissioning
from mr2ct.qa.checks.distortion import check_distortion
from mr2ct.qa.provenance import Provenance
from mr2ct.qa.record import Check
from mr2ct.qa.site_record import site_record
from mr2ct.synthesis.model import Model


def provenance(
    mr: Series, acquisition: Acquisition, model: Model, tiling: str, ct_uid: str | None, timings_s: dict[str, float]
) -> Provenance:
    session = model.open()
    return Provenance(
        model_name=model.name,
        model_sha256=model.sha256,
        software_version=__version__,
        onnxruntime_version=onnxruntime.__version__,
        device=session.device,
        precision=session.precision,
        tiling=tiling,
        created=datetime.now(UTC),
        timings_s=timings_s,
        source_grid=Grid.of(mr.image),
        scanner=acquisition.scanner,
        protocol=acquisition.protocol,
        study_uid=mr.source and mr.source.inherited.StudyInstanceUID,
        frame_of_reference_uid=mr.source and mr.source.inherited.FrameOfReferenceUID,
        source_series_uid=mr.source and mr.source.series_uid,
        ct_series_uid=ct_uid,
    )


def run_site_checks(mr: Series, acquisition: Acquisition, model: Model, tiling: str, settings: Settings) -> list[Check]:
    """The checks `distortion` and `commissioning`."""
    site, problem = site_record(settings.commissioning_record)
    return [
        check_distortion(acquisition, site, model.manifest.qa),
        check_commissioning(acquisition, model.sha256, model.open().precision, site, problem),
    ]
