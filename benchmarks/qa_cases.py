"""Prints what the image checks say of inputs whose right outcome is known. No check here reads a tag.

python -m benchmarks.qa_cases DATA [--group NAME]... [--head NAME_OR_FILE]... [--no-network] [--values]
"""

import argparse
from functools import partial
from pathlib import Path

import mr2ct
import mr2ct_models
from mr2ct.qa.findings import check_image
from mr2ct.qa.scan import Scan
from tests.qa import cases
from tests.qa.variations import Subject


def read(path):
    return mr2ct.read_series(path).image


def head_cases(data, heads, changes):
    for name in heads:
        head = Subject(read(data / cases.HEADS[name] if name in cases.HEADS else name))
        for change, (expected, make) in changes.items():
            yield "brain-t1", f"{Path(name).name}: {change}", expected, partial(make, head)


def other_objects(data, model, paths):
    for path in paths:
        yield model, "/".join(path.parts[-2:]), "fails anatomy", partial(read, data / path)
    for name, make in cases.GENERATED.items():
        yield model, name, "fails anatomy", make


def groups(data, heads):
    limbs = sorted(data.glob("limb-pairs/val/*/mr.nii.gz")) + sorted(data.glob("limb-pairs/dicom/*-mr.zip"))
    phantoms, livers = ([Path(path) for path in paths] for paths in (cases.PHANTOMS, cases.LIVERS))
    return {
        "sound": head_cases(data, heads, {name: ("is given out", make) for name, make in cases.SOUND.items()}),
        "voids": head_cases(data, heads, {name: ("flags signal-void", make) for name, make in cases.FLAGGED.items()}),
        "unsound": head_cases(
            data, heads, {name: (f"fails {check}", make) for name, (check, make) in cases.UNSOUND.items()}
        ),
        "not-heads": other_objects(data, "brain-t1", limbs + phantoms + livers),
        "limbs": (("limb-t1", "/".join(one.parts[-2:]), "may fail truncation", partial(read, one)) for one in limbs),
        "not-limbs": other_objects(data, "limb-t1", [*map(Path, cases.HEADS.values()), *phantoms, *livers]),
    }


def with_network(image, model):
    made = mr2ct.synthesize(image, model)
    findings = check_image(image, Scan.of(made.mr, made.ct, made.body, made.uncertainty), model.manifest.qa)
    return {check.name: check for check in findings.checks}


def as_expected(expected, failed, reviewed):
    verb, check = expected.split()[0], expected.split()[-1]
    return {
        "is": not failed,
        "may": set(failed) <= {check},
        "fails": check in failed,
        "flags": check in failed + reviewed,
    }[verb]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--group", action="append", help="sound, voids, unsound, not-heads, limbs or not-limbs")
    parser.add_argument("--head", action="append", help="one of the test data's heads, or any upright T1 head")
    parser.add_argument("--no-network", action="store_true", help="anatomy, truncation and signal-void only; quick")
    parser.add_argument("--values", action="store_true", help="print every measurement")
    arguments = parser.parse_args()
    every = groups(arguments.data, arguments.head or cases.HEADS)
    models = {name: mr2ct_models.load(name) for name in ("brain-t1", "limb-t1")}
    print("| Model | Case | Expected | Failed | Review | As expected |\n" + "| --- " * 6 + "|")
    for group in arguments.group or every:
        for name, case, expected, make in every[group]:
            model = models[name]
            checks = (
                cases.without_network(make(), model.manifest) if arguments.no_network else with_network(make(), model)
            )
            failed, reviewed = ([one for one in checks if checks[one].level == level] for level in ("fail", "review"))
            right = "yes" if as_expected(expected, failed, reviewed) else "NO"
            values = [f"{one.name}={one.value:g}" for check in checks.values() for one in check.measurements]
            row = (name, case, expected, ", ".join(failed), ", ".join(reviewed), right)
            print(f"| {' | '.join(row)} |", *(values if arguments.values else []), flush=True)


if __name__ == "__main__":
    main()
