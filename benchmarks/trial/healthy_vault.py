"""Writes the maps of healthy heads that `ct-anatomy` compares a vault with, and prints the range of its other measures.

python -m benchmarks.trial.healthy_vault DATA [--model brain-t1] [--keep FOLDER]

Only the tuning half of the heads is used.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

import mr2ct_models
from benchmarks.trial.cases import cases_of, heads
from mr2ct.qa.checks import artefacts, ct_anatomy
from mr2ct.qa.checks.anatomy import check_head
from mr2ct.qa.profiles.head.deviations import (
    HEALTHY_VAULT_FILE,
    LAYER_MEASURES,
    NEIGHBOURS,
    OTHER_SIDE,
    SURROUNDINGS,
    WHOLE,
    patch_value,
)
from mr2ct.qa.profiles.head.layers import Layers, mirrored, smoothed

# Each head's largest departure from the others is about log-normal. The allowance lies this many deviations out.
# Comparisons over a short distance get more, since a single bump or vein makes their tail long.
DEVIATIONS = {NEIGHBOURS: 3.8, SURROUNDINGS: 3.9, WHOLE: 3.1, OTHER_SIDE: 3.1}


def healthy_maps(layers):
    """For each measure and comparison, the mean and the allowed departure from it."""
    maps = {}
    for measure in LAYER_MEASURES:
        of_heads = [measure.differences(one) for one in layers]
        for other in measure.comparisons:
            differences = np.array([one[other] for one in of_heads])
            largest = []
            for index, left_out in enumerate(differences):
                mean, deviation = _mean_and_deviation(np.delete(differences, index, axis=0))
                largest.append(np.log(patch_value(np.abs(left_out - mean) / deviation)))
            mean, deviation = _mean_and_deviation(differences)
            allowed = np.exp(np.mean(largest) + DEVIATIONS[other] * np.std(largest))
            maps[measure.key(other)] = [mean, deviation * allowed]
    return maps


def _mean_and_deviation(differences):
    """Both are the same on the left and the right, and the deviation is nowhere trusted to be very small."""
    mean = differences.mean(axis=0)
    mean = (mean + mirrored(mean)) / 2
    variance = np.square(differences - mean).mean(axis=0)
    variance = smoothed((variance + mirrored(variance)) / 2, 1.5)
    return mean, np.sqrt(variance + 0.3 * np.median(variance))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="brain-t1")
    parser.add_argument("--keep", type=Path, help="the folder of a trial on the tuning half")
    arguments = parser.parse_args()

    model = mr2ct_models.load(arguments.model)
    scans = [cases_of(path, [], model, arguments.keep)[0].scan for path in heads(arguments.data, "tuning")]
    layers = [Layers.of(scan, check_head(scan, model.manifest.qa)[1].head) for scan in scans]
    np.savez_compressed(HEALTHY_VAULT_FILE, **{key: np.float16(maps) for key, maps in healthy_maps(layers).items()})
    values = defaultdict(list)
    for one in layers:
        for reading in [*artefacts.vault_readings(one), *ct_anatomy.vault_readings(one)]:
            values[reading.name].append(reading.value)
    for name, each in values.items():
        print(f"{name}: from {min(each):.3g} to {max(each):.3g}, median {np.median(each):.3g}")


if __name__ == "__main__":
    main()
