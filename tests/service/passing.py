"""A site at which the phantom passes every check: a bundle with open limits, and its commissioning record."""

from tests.bundles import stub_bundle
from tests.qa.trusted import ANYTHING_GOES, commission

SCANNER = {"Manufacturer": "Test", "ManufacturerModelName": "Scanner", "ProtocolName": "T1"}


def passing_site(folder, mr):
    """The settings of a service whose model `tiny` passes an MR of this scanner and protocol."""
    bundle = stub_bundle(folder / "models" / "tiny", spacing_mm=(4, 4, 4), qa=ANYTHING_GOES)
    return {"models_dir": bundle.parent, "commissioning_record": commission(folder / "record.toml", bundle, mr)}
