"""What other tests need for a verdict of `pass`."""

from typing import get_args

import mr2ct
from mr2ct.bundle.limits import Limit, MeasureName, Protocol, QaLimits
from mr2ct.io.dicom.read.acquisition import read_acquisition
from mr2ct.qa.site_record import Commissioned, add_to_record
from tests.bundles import stub_bundle

ANYTHING_GOES = QaLimits(
    protocol=Protocol(positions=("HFS",), source="Tests"),
    measures=dict.fromkeys(get_args(MeasureName), Limit(source="Tests", patients=0)),
)


def trusted_bundle(folder, mr_folder):
    """A stub bundle whose limits take any image, and a record that commissions it for this MR's scanner."""
    bundle = stub_bundle(folder, spacing_mm=(4, 4, 4), qa=ANYTHING_GOES)
    mr, record = read_acquisition(mr2ct.inspect(mr_folder)[0].header), folder / "commissioning.toml"
    sha256 = mr2ct.Model(bundle).sha256
    add_to_record(
        record, [Commissioned(model_sha256=sha256, precision="fp32", scanner=mr.scanner, protocol=mr.protocol)]
    )
    return bundle, record
