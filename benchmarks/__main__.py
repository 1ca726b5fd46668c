"""The timings of docs/validation.md. It needs `MR2CT_TEST_DATA`, DCMTK, Chromium and an idle machine."""

import os
import subprocess
import sys

data = os.environ.get("MR2CT_TEST_DATA") or sys.exit("Set MR2CT_TEST_DATA to the folder of test data.")
for name, *arguments in (
    ["main_job"],
    ["commands"],
    ["doors", data, "--runs", "1"],
    *(["service", figure] for figure in ("kills", "polls", "memory", "stored")),
    ["service", "overhead", "--input", f"{data}/head/philips-mprage.zip"],
    ["training_speed", "brain-t1", f"{data}/brain-planes"],
    ["dose_gamma"],
):
    print(f"\n## {name} {' '.join(arguments)}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
