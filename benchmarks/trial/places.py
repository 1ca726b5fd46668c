"""Random places and shapes for the faults. Points and steps are (z, y, x) in millimetres."""

import numpy as np
from scipy import ndimage


def between(harmless, gross, strength):
    return harmless + (gross - harmless) * strength


def anywhere_on_vault(random):
    while True:
        direction = random.normal(size=3)
        direction /= np.linalg.norm(direction)
        if direction[0] + 0.27 * direction[1] > 0.05:
            return direction


def ball(head, centre, radius_mm):
    """1 inside and 0 outside, with an edge one voxel wide."""
    return np.clip((radius_mm - head.distance_mm(centre)) / head.step_mm + 0.5, 0, 1)


def shifted(head, voxels, step_mm):
    return ndimage.shift(voxels, np.divide(step_mm, head.step_mm), order=1)


def smooth_field(head, sigma_mm, random):
    field = ndimage.gaussian_filter(random.standard_normal(head.mr.shape, np.float32), sigma_mm / head.step_mm)
    return field / field.std()
