"""The verdicts of `check-cbct` on right and wrong CTs. The abdomen's cone-beam CT is real; the others are simulated.

python -m benchmarks.cone_beam DATA [abdomen] [visible-male] [heads] [--seed N]
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import mr2ct
import mr2ct_models
from mr2ct.evaluation.cone_beam.comparison import compare
from mr2ct.evaluation.input_ct import InputCt
from mr2ct.imaging.grid import Grid
from tests.evaluation.cone_beam import faults
from tests.evaluation.cone_beam.simulation import Machine, random_machine, simulate

SHOWN = """bone_correlation bone_dice missing_bone_ml false_bone_ml skin_median_mm skin_patch_cm2 false_body_ml
path_median_percent path_p95_mm"""


def read(path):
    """Reads a CT or a cone-beam CT."""
    return mr2ct.read_series(path, modality="CT").image


def abdomen(data, seed):
    """Cases on the real cone-beam CT, each as: name, whether the CT is right, CT, cone-beam CT, true transform."""
    ct, cbct = (read(data / f"abdomen/{kind}/pancreas-001.nii.gz") for kind in ("ct", "cbct"))
    yield "its planning CT", True, ct, cbct, None
    for degrees, shift_mm in (((3, -2, 4), (250, -80, 400)), ((-5, 4, -6), (12, 7, -20))):
        yield f"the same, turned by {degrees}", True, ct, faults.moved(cbct, degrees, shift_mm), None
    for name, fault in faults.OF_A_TRUNK.items():
        yield name, False, fault(ct), cbct, None
    for path in sorted(data.glob("abdomen/ct/[chk]*.nii.gz")):
        yield f"another patient, {path.name}", False, read(path), cbct, None


def visible_male(data, seed):
    """Cases of the Visible Male's synthetic CT, against cone-beam CTs simulated from his real one."""
    mr = mr2ct.read_series(data / "head/visible-male/mr.nii.gz").image
    synthetic = mr2ct.synthesize(mr, mr2ct_models.load("brain-t1")).patient_ct
    real = read(data / "head/visible-male/ct_on_mr.nii.gz")
    # The real CT lacks the top of the head, so the field must end below it.
    for number in range(6):
        machine = replace(random_machine(seed + number), length_mm=130, isocentre_mm=(5, 0, 5))
        yield f"its synthetic CT, machine {seed + number}", True, synthetic, *simulate(real, machine)
    cbct, _ = simulate(real, Machine(length_mm=130, seed=seed))
    for name, fault in faults.OF_A_HEAD.items():
        yield name, False, fault(synthetic), cbct, None


def heads(data, seed):
    """Cases of each real head CT, whole and spoiled, against a cone-beam CT simulated from it."""
    paths = sorted(data.glob("head/ct-only/**/*.nii.gz"))
    names = list(faults.OF_A_HEAD)
    for number, path in enumerate(paths):
        ct = read(path)
        # The field is placed so that it holds the faults: one outside it is not examined.
        machine = replace(random_machine(seed + 10 + number), radius_mm=125, isocentre_mm=(10, -10, 5))
        cbct, truth = simulate(ct, machine)
        yield path.name, True, ct, cbct, truth
        yield f"{path.name}, another patient", False, read(paths[number - 1 - seed % 9]), cbct, None
        for name in (names[(2 * number + step + seed) % len(names)] for step in range(2)):
            yield f"{path.name}, {name}", False, faults.OF_A_HEAD[name](ct), cbct, None


def report(cases):
    """Prints a row for each case, then how many right and wrong CTs got each verdict."""
    tally = Counter()
    print("| Case | CT | Verdict | Checks |", " | ".join(SHOWN.split()), "| Shift error, mm | CPU s |")
    print("| --- " * (len(SHOWN.split()) + 6) + "|")
    for name, right, ct, cbct, truth in cases:
        start = time.process_time()
        record = compare(InputCt(ct), InputCt(cbct)).record
        seconds = time.process_time() - start
        error = ""
        if truth and record.couch_shift:
            centre = Grid.of(cbct).corners().mean(axis=0)
            true_shift = truth.TransformPoint(centre.tolist()) - centre
            error = f"{np.linalg.norm(record.couch_shift.translation_lps_mm - true_shift):.1f}"
        raised = ", ".join(check.name for check in record.checks if check.level != "pass")
        figures = (str(getattr(record.figures, figure, None)) for figure in SHOWN.split())
        kind = "right" if right else "wrong"
        print("|", " | ".join([name, kind, record.verdict, raised, *figures, error, f"{seconds:.0f}"]), "|", flush=True)
        tally[kind, record.verdict] += 1
    print("\n" + "; ".join(f"{kind} CT, {verdict}: {count}" for (kind, verdict), count in sorted(tally.items())))


if __name__ == "__main__":
    groups = {"abdomen": abdomen, "visible-male": visible_male, "heads": heads}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("groups", nargs="*", default=list(groups))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for group in arguments.groups:
        print(f"\n### {group}\n")
        report(groups[group](arguments.data, arguments.seed))
