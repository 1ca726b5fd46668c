"""The main job, DICOM to DICOM and warm, beside its peers. Prints a Markdown table.

Each contender runs in its own process, one after another, so that its peak memory is its own.
"""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import mr2ct
import mr2ct_models
from benchmarks import inputs
from benchmarks.peers import MonaiScript, PlainScript
from mr2ct.qa.record import CheckName


@dataclass(frozen=True)
class Workload:
    """One row of the table. The peer `tuned` is the plain script on mr2ct's fastest graph."""

    title: str
    model: str
    make: inputs.Maker
    tiling: str = "fast"
    peers: tuple[str, ...] = ("plain",)
    repeats: int = 1


EVERY_PEER = ("plain", "monai", "tuned")
SMALL_CROP = inputs.given("limb-pairs/dicom/STS_015-mr.zip")
WORKLOADS = {
    "head": Workload(
        "Philips head, 256 × 256 × 170", "brain-t1", inputs.given(inputs.HEAD), peers=EVERY_PEER, repeats=3
    ),
    "full": Workload("The same, `--tiling full`", "brain-t1", inputs.given(inputs.HEAD), "full"),
    "thick": Workload("Siemens head, 256 × 256 × 35", "brain-t1", inputs.given(inputs.OTHER_HEAD)),
    "compressed": Workload("Head, JPEG lossless", "brain-t1", inputs.compressed),
    "enhanced": Workload("Head, Enhanced MR", "brain-t1", inputs.enhanced),
    "oblique": Workload("Head, double oblique", "brain-t1", inputs.head_on((240, 256, 240), (1, 1, 1), (20, 0, 15))),
    "fine": Workload(
        "Head, 0.4 mm pixels, 600 × 600 × 120", "brain-t1", inputs.head_on((600, 600, 120), (0.4, 0.4, 2))
    ),
    "large": Workload("Head, 512 × 512 × 400", "brain-t1", inputs.head_on((512, 512, 400), (0.5, 0.5, 0.6))),
    "crop": Workload("Limb crop, 80 × 100 × 46", "limb-t1", SMALL_CROP, peers=EVERY_PEER, repeats=5),
    "paper": Workload("Limb crop, `--tiling paper`", "limb-t1", SMALL_CROP, "paper", ("monai",), repeats=3),
    "thigh": Workload("Thigh in a 400 mm field", "limb-t1", inputs.whole_thigh, peers=EVERY_PEER),
    "tenfold": Workload("That thigh ten times over", "limb-t1", inputs.repeated_thigh, peers=()),
    "liver": Workload(
        "Liver, 512 × 384 × 88", "abdomen-t1", inputs.given("abdomen/mr/tcga-dd-a4nj.zip"), peers=EVERY_PEER
    ),
}


def measure(contender: str, key: str, source: Path, warm_up: Path, device: str) -> tuple[float, float]:
    """One contender's median seconds, and its peak memory in GB."""
    workload = WORKLOADS[key]
    model = mr2ct_models.load(workload.model, device)
    plain, tuned = ("fp16", "fp16") if device == "cuda" else ("fp32", "int8")
    if contender == "mr2ct":

        def convert(source: Path, output: Path) -> object:
            return mr2ct.convert(source, output, model, accept=get_args(CheckName), tiling=workload.tiling)

    elif contender == "monai":
        convert = MonaiScript(model, plain, device, paper=workload.tiling == "paper").convert
    else:
        convert = PlainScript(model, tuned if contender == "tuned" else plain, device).convert
    seconds = []
    for path in [warm_up] + [source] * workload.repeats:
        with tempfile.TemporaryDirectory() as scratch:
            start = time.perf_counter()
            convert(path, Path(scratch) / "out")
            seconds.append(time.perf_counter() - start)
    peak_kb = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line).split()[1]
    return statistics.median(seconds[1:]), int(peak_kb) * 1024 / 1e9


def row(key: str, data: Path, device: str) -> str:
    """Measures every contender on one workload, and returns its row."""
    workload, results = WORKLOADS[key], {}
    with tempfile.TemporaryDirectory() as scratch:
        source = workload.make(data, Path(scratch))
        warm_up = source if device == "cuda" else SMALL_CROP(data, Path(scratch))
        for contender in ("mr2ct", *workload.peers):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                results[contender] = process.submit(measure, contender, key, source, warm_up, device).result()
    ours, peak_gb = results["mr2ct"]
    times = [f"{results[peer][0]:.2f} s" if peer in results else "" for peer in ("plain", "monai")]
    fastest = min((results[peer][0] for peer in ("plain", "monai") if peer in results), default=None)
    ratio = f"**{fastest / ours:.1f}x**" if fastest else ""
    tuned = f"{results['tuned'][0] / ours:.1f}x" if "tuned" in results else ""
    cells = [workload.title, f"`{workload.model}`", f"{ours:.2f} s", f"{peak_gb:.2f} GB", *times, ratio, tuned]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"default: all of {', '.join(WORKLOADS)}")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    print("| Input | Model | mr2ct | Its peak memory | Plain script | MONAI | Ratio | Ratio on our graph |")
    print("| --- " * 8 + "|", flush=True)
    for key in arguments.workloads or WORKLOADS:
        print(row(key, Path(os.environ["MR2CT_TEST_DATA"]), arguments.device), flush=True)


if __name__ == "__main__":
    main()
