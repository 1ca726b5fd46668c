"""The trial's cases: each head as acquired, and with some of the faults."""

import pickle
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

import mr2ct
from benchmarks.trial.faults import FAULTS, spoil
from benchmarks.trial.subject import Subject
from benchmarks.trial.truth import Errors
from mr2ct.qa.findings import check_image
from mr2ct.qa.scan import Scan

HEALTHY = "healthy"
# Heads of other scanners and voxel sizes. The model was trained on all but the first.
_MORE_FOR_TUNING = ["philips-mprage.zip", "mr-only/fnndsc.nii.gz", "mr-only/studyforrest.nii.gz"]


@dataclass(frozen=True)
class Case:
    """A converted head, and how far its CT is from that of the same head unspoiled."""

    head: str
    kind: str
    strength: float
    mr: sitk.Image
    scan: Scan
    errors: Errors

    def checks(self, limits):
        return check_image(self.mr, self.scan, limits).checks


def heads(data, half):
    """Limits are set on the `tuning` half, and the outcome is told on the `report` half."""
    ixi = sorted((data / "head/ixi").glob("*.nii.gz"))
    return ixi[1::2] if half == "report" else [*(data / "head" / name for name in _MORE_FOR_TUNING), *ixi[::2]]


def dealt_faults(head_count, strengths, kinds, seed):
    """For each head, a list of (kind, strength). Each kind gets one strength from each of `strengths` equal steps."""
    random = np.random.default_rng(seed)
    faults = [
        (kind, round((step + random.random()) / strengths, 2)) for kind in kinds or FAULTS for step in range(strengths)
    ]
    faults = [faults[index] for index in random.permutation(len(faults))]
    return [faults[first::head_count] for first in range(head_count)]


def cases_of(path, faults, model, kept=None):
    """One head as acquired, then with each fault. In the folder `kept`, conversions are stored and found again."""
    name = path.name.split(".")[0]
    stored = kept and kept / f"{name}.pickle"
    if stored and stored.exists():
        return pickle.loads(stored.read_bytes())
    image = mr2ct.read_series(path).image
    made = mr2ct.synthesize(image, model)
    head = Subject(image, made.patient_ct)
    cases = [_case(name, HEALTHY, 0, image, made, head)]
    for kind, strength in faults:
        mr = spoil(head, kind, strength, f"{name}/{strength}")
        cases.append(_case(name, kind, strength, mr, mr2ct.synthesize(mr, model), head))
    if stored:
        kept.mkdir(exist_ok=True)
        stored.write_bytes(pickle.dumps(cases))
    return cases


def _case(name, kind, strength, mr, made, head):
    scan = Scan.of(made.mr, made.ct, made.body, made.uncertainty)
    return Case(name, kind, strength, mr, scan, head.truth.errors(made.patient_ct))
