"""What other tests need for a verdict of `pass`."""

from typing import get_args

import mr2ct
from mr2ct.bundle.limits import Limit, MeasureName, Protocol, QaLimits
from mr2ct.io.dicom.read.acquisition import read_acquisition
from mr2ct.qa.site_checks import provenance
from mr2ct.qa.site_record import Commissioned, add_to_record
from tests.bundles import stub_bundle

ANYTHING_GOES = QaLimits(
    protocol=Protocol(positions=("HFS",), source="Tests"),
    measures=dict.fromkeys(get_args(MeasureName), Limit(source="Tests", patients=0)),
)


def provenance_of(mr_folder, model):
    """What a conversion of this MR would record, without running it."""
    mr = mr2ct.read_series(mr_folder)
    return provenance(mr, read_acquisition(mr.header), model, "fast", None, {})


def commission(record, bundle, mr_folder):
    """Adds an entry for photons that covers this bundle and this MR."""
    add_to_record(record, [Commissioned.of([provenance_of(mr_folder, mr2ct.Model(bundle))], beam_types=["photon"])])
    return record


def trusted_bundle(folder, mr_folder):
    """A stub bundle whose limits take any image, and a record that commissions it for this MR."""
    bundle = stub_bundle(folder, spacing_mm=(4, 4, 4), qa=ANYTHING_GOES)
    return bundle, commission(folder / "commissioning.toml", bundle, mr_folder)
