"""Prints a shipped model's `[qa]` tables, derived from its training patients.

python -m benchmarks.qa_limits DATA brain-t1|limb-t1
"""

import argparse
from pathlib import Path

import SimpleITK as sitk
import tomli_w

import mr2ct_models
from mr2ct.bundle.limits import Limit
from mr2ct.qa.derive import TrainingImages, derive_limits

TRAINING = {
    "brain-t1": ("brain-planes/train", "Middle sagittal and coronal planes of SynthRAD2023 training patients"),
    "limb-t1": ("limb-pairs/train", "Crops of the soft-tissue sarcoma training patients"),
}

# A single plane holds too little of a brain to tell T1 from proton density, so these two are set on whole heads.
ON_WHOLE_T1_HEADS = {
    "fluid_brightness": Limit(
        review_above=-0.2, fail_above=0.12, source="Whole T1 heads give -0.4 or less, T2 and PD about 0", patients=27
    ),
    "cortex_brightness": Limit(review_above=0.96, source="Whole T1 heads give up to 0.92, T2 and PD 1", patients=27),
}


def shipped_limits(data, name):
    """The limits of a shipped model."""
    folder, source = TRAINING[name]
    images = (
        TrainingImages(
            mr.relative_to(data / folder).parts[0], sitk.ReadImage(mr), sitk.ReadImage(mr.with_name("ct.nii.gz"))
        )
        for mr in sorted((data / folder).rglob("mr.nii.gz"))
    )
    manifest = mr2ct_models.load(name).manifest
    limits = derive_limits(manifest.qa.profile, manifest.sequence, images, source)
    return limits.model_copy(update={"measures": limits.measures | ON_WHOLE_T1_HEADS}) if limits.head else limits


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", choices=TRAINING)
    arguments = parser.parse_args()
    limits = shipped_limits(arguments.data, arguments.model)
    print(tomli_w.dumps({"qa": limits.model_dump(mode="json", exclude_none=True)}))
