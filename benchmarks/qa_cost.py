"""The CPU seconds that QA adds to one conversion: the first time in a process, and the best of later times.

python -m benchmarks.qa_cost INPUT MODEL
"""

import argparse
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import mr2ct
import mr2ct_models
from mr2ct.pipeline import Conversion
from mr2ct.qa.findings import run_checks
from mr2ct.qa.site_checks import provenance
from mr2ct.qa.summary import qa_record
from mr2ct.result.writing import write_uncertainty


def cpu_seconds(mr, synthesis, model, folder):
    times = [time.process_time()]
    findings = run_checks(mr, synthesis, model, "fast", mr2ct.Settings())
    qa = qa_record(mr, synthesis, findings, set(), provenance(mr, findings.acquisition, model, "fast", None, {}), None)
    times.append(time.process_time())
    write_uncertainty(folder, findings.image.scan)
    times.append(time.process_time())
    Conversion(qa, mr, synthesis, findings, model).write_report(folder)
    times.append(time.process_time())
    return [end - start for start, end in pairwise(times)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("model")
    arguments = parser.parse_args()
    mr, model = mr2ct.read_series(arguments.input), mr2ct_models.load(arguments.model)
    synthesis = mr2ct.synthesize(mr.image, model)
    with tempfile.TemporaryDirectory() as folder:
        runs = [cpu_seconds(mr, synthesis, model, Path(folder)) for _ in range(4)]
    for part, (first, *later) in zip(("checks", "uncertainty map", "report"), zip(*runs, strict=True), strict=True):
        print(f"{part}: first {first:.3f} s, later {min(later):.3f} s")
