"""Trains a small nnU-Net v2 3D network to give CT, writes it as ONNX, and saves nnU-Net's own predictions.

It needs `pip install nnunetv2`, which mr2ct does not. `nnunet-3d.toml` describes the graph.
"""

from pathlib import Path

import numpy as np
import SimpleITK as sitk
import torch
from common import Pair, read_arguments, save_predictions, train
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.preprocessing.cropping.cropping import crop_to_nonzero
from nnunetv2.preprocessing.normalization.default_normalization_schemes import ZScoreNormalization
from nnunetv2.utilities.get_network_from_plans import get_network_from_plans
from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

SCALE_HU, OFFSET_HU = 400, -100
PATCH = [16, 48, 48]
ARCHITECTURE = {
    "network_class_name": "dynamic_network_architectures.architectures.unet.PlainConvUNet",
    "arch_kwargs": {
        "n_stages": 4,
        "features_per_stage": [32, 64, 128, 256],
        "conv_op": "torch.nn.modules.conv.Conv3d",
        "kernel_sizes": [[1, 3, 3], [3, 3, 3], [3, 3, 3], [3, 3, 3]],
        "strides": [[1, 1, 1], [1, 2, 2], [2, 2, 2], [2, 2, 2]],
        "n_conv_per_stage": [2, 2, 2, 2],
        "n_conv_per_stage_decoder": [2, 2, 2],
        "conv_bias": True,
        "norm_op": "torch.nn.modules.instancenorm.InstanceNorm3d",
        "norm_op_kwargs": {"eps": 1e-5, "affine": True},
        "dropout_op": None,
        "dropout_op_kwargs": None,
        "nonlin": "torch.nn.LeakyReLU",
        "nonlin_kwargs": {"inplace": True},
    },
    "_kw_requires_import": ["conv_op", "norm_op", "dropout_op", "nonlin"],
}
PLANS = {"configurations": {"3d_fullres": {"patch_size": PATCH, "architecture": ARCHITECTURE}}}
# One label makes one output channel, which here holds the CT.
DATASET = {"labels": {"background": 0}, "channel_names": {"0": "MR"}}


def preprocessed(mr: sitk.Image) -> tuple[torch.Tensor, tuple[slice, ...]]:
    """nnU-Net's crop and z-score, and the box that it cropped to. The pairs are at the plan's spacing already."""
    cropped, _, box = crop_to_nonzero(sitk.GetArrayFromImage(mr)[None].astype(np.float32))
    signal = ZScoreNormalization(use_mask_for_norm=False, intensityproperties={}).run(cropped[0])
    return torch.from_numpy(signal)[None], tuple(slice(*ends) for ends in box)


def read_pair(folder: Path) -> Pair:
    """One patient's scans, as the network takes and gives them."""
    mr, box = preprocessed(sitk.ReadImage(folder / "mr.nii.gz"))
    hu = sitk.GetArrayFromImage(sitk.ReadImage(folder / "ct.nii.gz", sitk.sitkFloat32))[box]
    return mr, torch.from_numpy((hu - OFFSET_HU) / SCALE_HU)[None]


def main() -> None:
    """Trains, writes the graph, and predicts."""
    arguments = read_arguments(__doc__, steps=300)
    torch.manual_seed(0)
    network = get_network_from_plans(*ARCHITECTURE.values(), 1, 1, deep_supervision=False)
    train(network, [read_pair(folder) for folder in sorted(arguments.pairs.glob("train/*"))], PATCH, 1, arguments.steps)
    torch.onnx.export(network, (torch.zeros(1, 1, *PATCH),), arguments.output / "graph.onnx", dynamo=False)

    plans = PlansManager(PLANS)
    predictor = nnUNetPredictor(tile_step_size=0.5, use_mirroring=False, device=torch.device("cpu"), allow_tqdm=False)
    predictor.manual_initialization(network, plans, plans.get_configuration("3d_fullres"), None, DATASET, "", None)

    def predict(mr_file: Path, ct_file: Path) -> None:
        mr = sitk.ReadImage(mr_file)
        signal, box = preprocessed(mr)
        hu = np.full(mr.GetSize()[::-1], -1000, np.float32)
        hu[box] = predictor.predict_sliding_window_return_logits(signal)[0].float().numpy() * SCALE_HU + OFFSET_HU
        ct = sitk.GetImageFromArray(hu)
        ct.CopyInformation(mr)
        sitk.WriteImage(ct, ct_file)

    save_predictions(predict, arguments.pairs, arguments.output)


if __name__ == "__main__":
    main()
