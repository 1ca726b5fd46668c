"""The artefacts that hardening draws into an MR, and the brain that it finds in a CT."""

import numpy as np
import pytest
import torch

from mr2ct_models.training.artefacts import with_artefacts
from mr2ct_models.training.brain import brain_depth, without_specks_in_brain
from mr2ct_models.training.recipe import Artefacts

RADIUS = np.hypot(*(np.indices((128, 128)) - 64))
HU = np.select([RADIUS < 36, RADIUS < 42, RADIUS < 47], [30, 1000, 0], -1000).astype(np.float32)
MR = torch.tensor(np.float32(0.5 * (np.abs(HU) < 100))).expand(16, 1, -1, -1)
DEPTH = torch.tensor(brain_depth(HU)).expand_as(MR)


def change_by(**shares):
    torch.manual_seed(1)
    return (with_artefacts(MR, DEPTH, Artefacts(**shares), 0.5) - MR).abs().amax(dim=(0, 1)).numpy()


def test_no_share_no_change():
    assert change_by().max() == 0


@pytest.mark.parametrize("name", sorted(set(Artefacts.model_fields) - {"ghosts_in_air"}))
def test_each_artefact_shows(name):
    assert 0.02 < change_by(**{name: 1}).max() < 3


def test_lesions_stay_in_the_brain_and_markers_outside_the_head():
    assert change_by(dark_lesions=1)[RADIUS > 36].max() == 0
    assert change_by(markers=1)[RADIUS < 44].max() == 0


def test_a_teachers_specks_leave_the_brain_and_its_skull_stays():
    radius = np.linalg.norm(np.indices((90, 90, 90)) - 45, axis=0)
    clean = np.select([radius < 34, radius < 40], [30, 1000], -1000).astype(np.float32)
    specked = clean.copy()
    specked[40:50, 40:50, 44:46] = 600
    assert np.array_equal(without_specks_in_brain(specked), clean)
