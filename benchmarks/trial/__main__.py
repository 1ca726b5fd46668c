"""Spoils real heads, converts them, and counts the wrong CTs that pass every image check.

python -m benchmarks.trial DATA [--half report|tuning] [--strengths 5] [--model brain-t1] [--keep FOLDER]
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import mr2ct_models
from benchmarks.trial.cases import HEALTHY, cases_of, dealt_faults, heads
from benchmarks.trial.faults import FAULTS
from mr2ct.qa.record import verdict_of

OUTCOMES = ["right, passed", "right, flagged", "wrong, flagged", "wrong, passed"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=["report", "tuning"], default="report")
    parser.add_argument("--strengths", type=int, default=5, help="how many cases of each kind")
    parser.add_argument("--kinds", nargs="+", choices=FAULTS, metavar="KIND")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default="brain-t1")
    parser.add_argument("--keep", type=Path, help="a folder for this command's conversions, to judge them again")
    parser.add_argument("--backwards", action="store_true", help="start with the last head, to share --keep")
    arguments = parser.parse_args()

    model = mr2ct_models.load(arguments.model)
    paths = heads(arguments.data, arguments.half)
    work = list(zip(paths, dealt_faults(len(paths), arguments.strengths, arguments.kinds, arguments.seed), strict=True))
    counts, withheld = defaultdict(Counter), Counter()
    for path, faults in reversed(work) if arguments.backwards else work:
        for case in cases_of(path, faults, model, arguments.keep):
            checks = case.checks(model.manifest.qa)
            outcome = OUTCOMES[_outcome(case.errors.material, verdict_of(checks) != "pass")]
            counts[case.kind][outcome] += 1
            withheld[case.kind] += verdict_of(checks) == "fail"
            raised = [one.name for check in checks for one in check.measurements if one.level != "pass"]
            print(case.head, case.kind, case.strength, f"error {case.errors.worst:.1f}", outcome, *raised, flush=True)
    _print_table(counts, withheld)


def _outcome(wrong, flagged):
    return (3 - flagged) if wrong else int(flagged)


def _print_table(counts, withheld):
    spoiled = sorted(set(counts) - {HEALTHY})
    counts["all spoiled"] = sum((counts[kind] for kind in spoiled), Counter())
    withheld["all spoiled"] = sum(withheld[kind] for kind in spoiled)
    print("\n| Kind |", " | ".join(OUTCOMES), "| of these, withheld |\n" + "| --- " * 6 + "|")
    for kind in [HEALTHY, "all spoiled", *spoiled]:
        print("|", kind, "|", *(f"{counts[kind][outcome]} |" for outcome in OUTCOMES), withheld[kind], "|")


if __name__ == "__main__":
    main()
