"""Each command from cold, as a shell runs it. Prints a Markdown table."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMANDS = {
    "`--help`": "--help",
    "`inspect`, Philips head": "inspect {data}/head/philips-mprage.zip",
    "`convert`, Philips head": "convert {data}/head/philips-mprage.zip philips --model brain-t1",
    "`convert`, Visible Male (NIfTI)": "convert {male}/mr.nii.gz male --model brain-t1",
    "`convert`, limb crop": "convert {limbs}/STS_015-mr.zip limb --model limb-t1 --accept truncation",
    "`evaluate`, Visible Male": "evaluate {male}/ct_on_mr.nii.gz male --json",
    "`evaluate --register`, Visible Male": "evaluate {male}/ct.nii.gz male --register --json",
    "`validate --beam photon`, Visible Male": "validate {male}/ct_on_mr.nii.gz male photon --beam photon",
    "`validate --beam proton`, Visible Male": "validate {male}/ct_on_mr.nii.gz male proton --beam proton",
    "`prepare`, two limb patients": "prepare {limbs} pairs",
}


def main() -> None:
    """Runs each command once, and prints its time."""
    data = Path(os.environ["MR2CT_TEST_DATA"]).resolve()
    places = {"data": data, "male": data / "head/visible-male", "limbs": data / "limb-pairs/dicom"}
    program = shutil.which("mr2ct", path=Path(sys.executable).parent)
    print("| Command | Time |\n| --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for title, line in COMMANDS.items():
            start = time.perf_counter()
            words = [word.format(**places) for word in line.split()]
            subprocess.run([program, *words], cwd=scratch, check=True, capture_output=True)
            print(f"| {title} | {time.perf_counter() - start:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
