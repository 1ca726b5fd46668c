"""Scans as training holds them: on the model's grid, after the preprocessing that serving uses."""

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from mr2ct.bundle.manifest import VIEWS, Description
from mr2ct.core.errors import InputError
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.imaging.outline import SKIN_HU, fill_holes
from mr2ct.synthesis.body import search_region
from mr2ct.synthesis.model import Model
from mr2ct.synthesis.preprocess import NetworkInput, network_input, to_model_grid
from mr2ct.synthesis.synthesize import synthesize
from mr2ct_models.preparation.cases import Case
from mr2ct_models.preparation.reading import read_mr, read_scan, reference_on
from mr2ct_models.preparation.tissues import separate_tissues, with_added_fat
from mr2ct_models.training.brain import brain_depth, without_specks_in_brain
from mr2ct_models.training.networks import AIR, HU_PER_UNIT

AIR_WEIGHT = 0.1
DARK_MR = 0.1
TISSUE_GRID_MM = (2.0, 2.0, 3.0)


@dataclass(frozen=True)
class Volume:
    """One patient's scans on the model's grid, and the axes that the model's views cut across.

    `channels` is (channel, z, y, x) in float16: the CT with air at 0, the loss's weight, then the MR or tissue maps.
    The weight is 1 in the body, small in the air around it, and 0 where the truth is unknown.
    """

    patient: str
    channels: np.ndarray
    view_axes: tuple[int, ...]

    @property
    def ct(self) -> np.ndarray:
        """The CT in HU / 1000."""
        return self.channels[0].astype(np.float32) + AIR

    @property
    def weight(self) -> np.ndarray:
        """How much each voxel counts in the loss."""
        return self.channels[1]

    @property
    def mr(self) -> np.ndarray:
        """The MR's channels, indexed (channel, z, y, x)."""
        return self.channels[2:].astype(np.float32)


def load_pair(case: Case, model: Description) -> Volume:
    """A registered MR and CT. Where the MR is dark outside the mask, the CT counts as air."""
    source = _preprocessed(case, model)
    hu, mask = reference_on(Grid.of(source.mr), case, source.mr)
    air = ~mask & (sitk.GetArrayViewFromImage(source.mr) < DARK_MR * normalised_level(model))
    return _volume(case, model, np.where(air, AIR_HU, hu), mask + AIR_WEIGHT * air, *source.channels)


def load_mr(case: Case, model: Description) -> Volume:
    """An MR without a CT."""
    mr = _preprocessed(case, model).mr
    signal = sitk.GetArrayFromImage(mr)
    weight = np.where(search_region(signal, mr.GetSpacing()), 1, AIR_WEIGHT)
    return _volume(case, model, np.full_like(signal, AIR_HU), weight, signal)


def load_ct(case: Case, model: Description) -> Volume:
    """A CT without an MR."""
    assert case.ct
    hu = sitk.GetArrayFromImage(_ct_on_grid(read_scan(case.ct, "CT"), model.preprocessing.spacing_mm))
    return _volume(case, model, hu, np.where(fill_holes(hu > SKIN_HU), 1, AIR_WEIGHT), np.zeros_like(hu))


def load_distilled(case: Case, model: Description, teacher: Model) -> Volume:
    """An MR that has no CT, with the teacher's answer in its place: the mean for the scan and its mirror image."""
    mr = _preprocessed(case, model).mr
    grid, signal = Grid.of(mr), sitk.GetArrayFromImage(mr)

    def answer(voxels: np.ndarray) -> np.ndarray:
        ct = synthesize(grid.image(voxels), teacher, "full").patient_ct
        return sitk.GetArrayFromImage(grid.resample(ct, AIR_HU))

    hu = without_specks_in_brain((answer(signal) + answer(signal[..., ::-1])[..., ::-1]) / 2)
    return _volume(case, model, hu, np.where(fill_holes(hu > SKIN_HU), 1, AIR_WEIGHT), signal)


def with_brain_depth(volume: Volume) -> Volume:
    """Adds a last channel that says how deep in the brain each voxel lies."""
    depth = brain_depth(volume.ct * HU_PER_UNIT).astype(np.float16)
    return replace(volume, channels=np.concatenate([volume.channels, depth[None]]))


def load_tissues(case: Case, model: Description, added_fat_mm: float = 0) -> Volume:
    """A CT without its contrast agent, and the tissue maps from which an MR is simulated."""
    assert case.ct
    ct = _ct_on_grid(read_scan(case.ct, "CT"), TISSUE_GRID_MM)
    hu = sitk.GetArrayFromImage(ct)
    if added_fat_mm:
        hu = with_added_fat(hu, TISSUE_GRID_MM[0], added_fat_mm)
    tissues, unenhanced = separate_tissues(hu, TISSUE_GRID_MM[0])
    density, *maps = (
        sitk.GetArrayFromImage(to_model_grid(Grid.of(ct).image(each), model.preprocessing.spacing_mm))
        for each in (unenhanced - AIR_HU, *tissues)
    )
    hu = density + AIR_HU
    # Here the air around the body is as well known as the body is.
    return _volume(case, model, hu, np.where(fill_holes(hu > SKIN_HU), 1, 5 * AIR_WEIGHT), *maps)


def normalised_level(model: Description) -> float:
    """The signal that the model's normalisation gives to typical tissue."""
    assert model.preprocessing.normalisation and model.preprocessing.normalisation.target
    return model.preprocessing.normalisation.target


def _preprocessed(case: Case, model: Description) -> NetworkInput:
    mr = read_mr(case, model)
    try:
        return network_input(mr, model)
    except InputError as error:
        raise InputError(f"{case.mr}: {error}") from None


def _ct_on_grid(ct: sitk.Image, spacing_mm: tuple[float, ...]) -> sitk.Image:
    return to_model_grid(ct - AIR_HU, spacing_mm) + AIR_HU


def _volume(case: Case, model: Description, hu: np.ndarray, weight: np.ndarray, *sources: np.ndarray) -> Volume:
    axes = tuple(VIEWS.index(view) for view in model.network.views)
    if 1 in hu.shape:
        axes = tuple(axis for axis in axes if hu.shape[axis] == 1)
    ct = np.clip(hu, *model.network.hu_range) / HU_PER_UNIT - AIR
    return Volume(case.patient, np.stack([ct, weight, *sources], dtype=np.float16, casting="unsafe"), axes)
