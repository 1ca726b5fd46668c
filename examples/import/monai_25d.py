"""Trains a MONAI U-Net on three neighbouring slices, writes it as ONNX, and saves MONAI's own predictions.

It needs `pip install monai`. `monai-25d.toml` describes the graph.
"""

from pathlib import Path

import nibabel
import torch
from common import Pair, read_arguments, save_predictions, train
from monai import transforms
from monai.inferers import SliceInferer
from monai.networks.nets import BasicUNet
from torch import Tensor, nn

SCALE_HU = 1000
TILE = (64, 64)

load_ras = transforms.Compose([transforms.LoadImage(ensure_channel_first=True), transforms.Orientation("RAS")])
scale = transforms.ScaleIntensityRangePercentiles(0.5, 99.5, b_min=-1, b_max=1, clip=True)


def with_neighbours(mr: Tensor) -> Tensor:
    """The slices below and above as further channels. Arrays are (channel, R, A, S)."""
    padded = nn.functional.pad(mr, (1, 1, 0, 0), mode="replicate")
    return torch.cat([padded[..., :-2], padded[..., 1:-1], padded[..., 2:]])


def read_slices(folder: Path) -> list[Pair]:
    """One patient's axial slices, as the network takes and gives them."""
    mr = with_neighbours(scale(load_ras(folder / "mr.nii.gz")).as_tensor())
    ct = load_ras(folder / "ct.nii.gz").as_tensor() / SCALE_HU
    return list(zip(mr.unbind(-1), ct.unbind(-1), strict=True))


def main() -> None:
    """Trains, writes the graph, and predicts."""
    arguments = read_arguments(__doc__, steps=600)
    torch.manual_seed(0)
    network = BasicUNet(spatial_dims=2, in_channels=3, out_channels=1)
    slices = [pair for folder in sorted(arguments.pairs.glob("train/*")) for pair in read_slices(folder)]
    train(network, slices, TILE, 4, arguments.steps)
    torch.onnx.export(network, (torch.zeros(1, 3, *TILE),), arguments.output / "graph.onnx", dynamo=False)

    inferer = SliceInferer(spatial_dim=2, roi_size=TILE, sw_batch_size=4, overlap=0.25, mode="gaussian")

    @torch.inference_mode()
    def predict(mr_file: Path, ct_file: Path) -> None:
        mr = scale(load_ras(mr_file))
        hu = inferer(with_neighbours(mr.as_tensor())[None], network)[0, 0] * SCALE_HU
        nibabel.save(nibabel.Nifti1Image(hu.numpy(), mr.affine.numpy()), ct_file)

    save_predictions(predict, arguments.pairs, arguments.output)


if __name__ == "__main__":
    main()
