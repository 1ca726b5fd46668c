"""Runs the checks that consult the site's record, and gathers the provenance that such a record is matched to."""

from collections.abc import Sequence
from datetime import UTC, datetime

import onnxruntime

from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.core.version import __version__
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.read.acquisition import Acquisition
from mr2ct.io.series import Series
from mr2ct.qa.checks.commissioning import check_commissioning, commissioned_beam_types, not_commissioned
from mr2ct.qa.checks.distortion import check_distortion
from mr2ct.qa.provenance import Provenance
from mr2ct.qa.record import Check
from mr2ct.qa.site_record import SiteRecord, read_record
from mr2ct.synthesis.model import Model


def provenance(
    mr: Series,
    acquisition: Acquisition,
    model: Model,
    tiling: str,
    ct_uid: str | None,
    timings_s: dict[str, float],
    checks: Sequence[Check] = (),
) -> Provenance:
    """The provenance of a conversion. Its `checks` say which beam types it is commissioned for."""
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
        parameters=acquisition.parameters if mr.source else None,
        beam_types=commissioned_beam_types(checks),
        study_uid=mr.source and mr.source.inherited.StudyInstanceUID,
        frame_of_reference_uid=mr.source and mr.source.inherited.FrameOfReferenceUID,
        source_series_uid=mr.source and mr.source.series_uid,
        ct_series_uid=ct_uid,
    )


def run_site_checks(mr: Series, acquisition: Acquisition, model: Model, tiling: str, settings: Settings) -> list[Check]:
    """The checks `distortion` and `commissioning`. A record that cannot be read vouches for nothing."""
    try:
        site = read_record(settings.commissioning_record)
    except InputError as error:
        return [check_distortion(acquisition, SiteRecord(), model.manifest.qa), not_commissioned(str(error))]
    conversion = provenance(mr, acquisition, model, tiling, None, {})
    return [
        check_distortion(acquisition, site, model.manifest.qa),
        check_commissioning(conversion, model.manifest.graphs["fp32"].sha256, site),
    ]
