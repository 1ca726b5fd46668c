"""What a user would write instead of installing mr2ct, on the same weights: a plain script, and the same with MONAI.

Both read with SimpleITK, run ONNX Runtime with its defaults and write with pydicom. Neither makes an outline, checks
or a report. Where a model needs N4, they are handed mr2ct's own quick one.
"""

import itertools
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import onnxruntime as ort
import pydicom
import SimpleITK as sitk
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

from mr2ct import Model
from mr2ct.bundle.manifest import VIEWS
from mr2ct.synthesis.preprocess import correct_bias

PLANES_PER_BATCH = 4
# The largest 3D tile that a user's memory would comfortably hold.
LARGE_TILE = (96, 320, 320)


class PlainScript:
    """Converts with SimpleITK, ONNX Runtime and pydicom alone."""

    def __init__(self, model: Model, precision: str = "fp32", device: str = "cpu") -> None:
        self.manifest = model.manifest
        provider = "CUDAExecutionProvider" if device == "cuda" else "CPUExecutionProvider"
        self.session = ort.InferenceSession(model.folder / self.manifest.graphs[precision].file, providers=[provider])

    def convert(self, source: Path, output: Path) -> sitk.Image:
        """Reads a DICOM MR, writes its CT, and returns that."""
        mr, header = read(source)
        steps = self.manifest.preprocessing
        mr = resample(mr, steps.spacing_mm)
        voxels = sitk.GetArrayFromImage(correct_bias(mr) if steps.n4 else mr)
        if rule := steps.normalisation:
            voxels *= rule.target / np.percentile(voxels[voxels > voxels.mean()], rule.percentile)
        axes = [VIEWS.index(view) for view in self.manifest.network.views]
        hu = sum(np.moveaxis(self.run_view(np.moveaxis(voxels, axis, 0)), 0, axis) for axis in axes) / len(axes)
        ct = sitk.GetImageFromArray(hu.clip(-1024, 3071).round().astype(np.int16))
        ct.CopyInformation(mr)
        write(ct, header, output)
        return ct

    def run_view(self, view: np.ndarray) -> np.ndarray:
        """The HU of one view, padded on the way to the sizes that the network takes."""
        multiple = self.manifest.network.size_multiple
        padded = np.pad(view, [(0, -size % step) for size, step in zip(view.shape, multiple, strict=True)])
        return self.predict(padded)[tuple(map(slice, view.shape))]

    def predict(self, volume: np.ndarray) -> np.ndarray:
        """The HU of a padded volume: whole in 3D, a few planes at a time in 2D."""
        if self.manifest.network.dimensions == 3:
            return self.network(volume[None, None])[0, 0]
        batches = np.array_split(volume[:, None], range(PLANES_PER_BATCH, len(volume), PLANES_PER_BATCH))
        return np.concatenate([self.network(batch) for batch in batches])[:, 0]

    def network(self, batch: np.ndarray) -> np.ndarray:
        """The graph's answer to one batch."""
        return self.session.run(None, {"mr": np.ascontiguousarray(batch)})[0]


class MonaiScript(PlainScript):
    """The plain script with MONAI's inferers. `paper` takes the tiles of `--tiling paper`."""

    def __init__(self, model: Model, precision: str = "fp32", device: str = "cpu", paper: bool = False) -> None:
        super().__init__(model, precision, device)
        self.paper = paper

    def predict(self, volume: np.ndarray) -> np.ndarray:
        """The HU of a padded volume, by slices in 2D and by a sliding window in 3D."""
        import torch
        from monai.inferers import SliceInferer, SlidingWindowInferer

        if self.manifest.network.dimensions == 2:
            inferer = SliceInferer(roi_size=volume.shape[1:], sw_batch_size=PLANES_PER_BATCH, spatial_dim=0)
        elif self.paper:
            inferer = SlidingWindowInferer((5, 64, 64), sw_batch_size=4, overlap=(0.4, 0.875, 0.875))
        else:
            inferer = SlidingWindowInferer(tuple(map(min, volume.shape, LARGE_TILE)), overlap=0.1, mode="gaussian")
        inputs = torch.from_numpy(volume)[None, None]
        return inferer(inputs, lambda batch: torch.from_numpy(self.network(batch.numpy())))[0, 0].numpy()


def read(source: Path) -> tuple[sitk.Image, pydicom.Dataset]:
    """The volume and the first header of a DICOM folder or ZIP."""
    with tempfile.TemporaryDirectory() as scratch:
        if source.is_file():
            zipfile.ZipFile(source).extractall(scratch)
        folder = next(
            file for file in (Path(scratch) if source.is_file() else source).rglob("*") if file.is_file()
        ).parent
        files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))
        image = sitk.ReadImage(files if len(files) > 1 else files[0], sitk.sitkFloat32)
        return image, pydicom.dcmread(files[0], stop_before_pixels=True)


def resample(image: sitk.Image, spacing_mm: tuple[float, ...]) -> sitk.Image:
    """The image at this spacing, along the LPS axes."""
    ends = itertools.product(*((0, size - 1) for size in image.GetSize()))
    corners = np.array([image.TransformIndexToPhysicalPoint(index) for index in ends])
    size = (np.ptp(corners, axis=0) / spacing_mm + 1.02).astype(int).tolist()
    return sitk.Resample(
        image, size, sitk.Transform(), sitk.sitkLinear, corners.min(axis=0), spacing_mm, np.eye(3).ravel()
    )


def write(ct: sitk.Image, header: pydicom.Dataset, output: Path) -> None:
    """Writes a minimal CT series, with the MR's patient and frame of reference."""
    output.mkdir()
    dataset = pydicom.Dataset()
    for keyword in ("PatientName", "PatientID", "StudyInstanceUID", "FrameOfReferenceUID", "PatientPosition"):
        setattr(dataset, keyword, header.get(keyword))
    dataset.SOPClassUID, dataset.SeriesInstanceUID, dataset.Modality = CTImageStorage, generate_uid(), "CT"
    dataset.ImageOrientationPatient, dataset.PixelSpacing = [1, 0, 0, 0, 1, 0], list(ct.GetSpacing()[1::-1])
    dataset.RescaleSlope, dataset.RescaleIntercept = 1, 0
    dataset.ensure_file_meta()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    for index, pixels in enumerate(sitk.GetArrayViewFromImage(ct)):
        dataset.set_pixel_data(pixels, "MONOCHROME2", 16)
        dataset.InstanceNumber = index + 1
        dataset.ImagePositionPatient = [round(mm, 4) for mm in ct.TransformIndexToPhysicalPoint((0, 0, index))]
        dataset.save_as(output / f"{index}.dcm", enforce_file_format=True)
