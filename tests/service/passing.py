"""A site at which the phantom passes every check: a bundle with open limits, and its commissioning record."""

from typing import get_args

import mr2ct
import mr2ct_models
from mr2ct.bundle.limits import Limit, MeasureName, Protocol, QaLimits
from mr2ct.qa.site_record import Commissioned, add_to_record
from tests.bundles import stub_bundle

SCANNER = {"Manufacturer": "Test", "ManufacturerModelName": "Scanner", "ProtocolName": "T1"}


def passing_site(folder, mr):
    """The settings of a service whose model `tiny` passes an MR of this scanner and protocol."""
    limits = QaLimits(
        protocol=Protocol(positions=("HFS",), source="tests"),
        measures={name: Limit(source="tests", patients=0) for name in get_args(MeasureName)},
    )
    bundle, record = stub_bundle(folder / "models" / "tiny", spacing_mm=(4, 4, 4), qa=limits), folder / "record.toml"
    qa = mr2ct.convert(mr, folder / "first", mr2ct_models.load(bundle), hold=True, report=False).qa
    add_to_record(record, [Commissioned.of(qa.provenance)])
    return {"models_dir": bundle.parent, "commissioning_record": record}
