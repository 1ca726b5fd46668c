"""Makes a cone-beam image out of a CT. It imitates the faults of such images, and reconstructs nothing."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.imaging.grid import Grid, array_of
from mr2ct.imaging.outline import outline_without_supports


@dataclass(frozen=True)
class Machine:
    """How the patient is set up and what the image is like. A point of the image lies `shift_mm` further in the CT."""

    shift_mm: tuple = (4, -6, 3)
    degrees: tuple = (2, -1.5, 3)
    isocentre_mm: tuple = (0, 0, 0)  # from the middle of the body
    radius_mm: float = 125
    length_mm: float = 160
    spacing_mm: tuple = (1, 1, 2)
    air: float = -1000
    water: float = -80
    bone_gain: float = 0.8
    shading: float = 0.15
    noise: float = 0.03
    padding: float = -1000
    mask_gap_mm: float | None = 1
    couch_mm: float = 3
    seed: int = 0


def random_machine(seed):
    random = np.random.default_rng(seed)
    air = random.choice([-1000, -900, 0])
    return Machine(
        shift_mm=tuple(random.uniform(-15, 15, 3) + random.choice([0, 300]) * random.normal(size=3)),
        degrees=tuple(random.uniform(-6, 6, 3)),
        isocentre_mm=tuple(random.uniform(-25, 25, 3)),
        radius_mm=random.choice([100, 125, 135]),
        length_mm=random.choice([120, 160, 240]),
        air=air,
        water=air + random.uniform(700, 1200),
        bone_gain=random.uniform(0.6, 1.3),
        shading=random.uniform(0.05, 0.25),
        noise=random.uniform(0.01, 0.06),
        padding=random.choice([min(air, -1000), air, -3024]),
        mask_gap_mm=[None, 0, 2, 4][random.integers(4)],
        couch_mm=random.choice([0, 3, 15]),
        seed=seed,
    )


def simulate(ct, machine):
    """Returns the cone-beam image, and the transform from its points to the CT's."""
    random = np.random.default_rng(machine.seed)
    source = Grid.of(ct)
    outline = outline_without_supports(array_of(ct), source)
    centre = source.points(np.argwhere(outline).mean(axis=0)[::-1]) + machine.isocentre_mm - machine.shift_mm
    half = np.array([machine.radius_mm, machine.radius_mm, machine.length_mm / 2])
    grid = Grid.around(np.array([centre - half, centre + half]), machine.spacing_mm)
    truth = sitk.Euler3DTransform(centre.tolist(), *np.radians(machine.degrees), [*map(float, machine.shift_mm)])
    hu = np.maximum(grid.values(source.image(np.where(outline, array_of(ct), -1000)), -1000, truth), -1000)
    density = 1 + np.where(hu > 100, 100 + (hu - 100) * machine.bone_gain, hu) / 1000
    z, y, x = (
        axis * step - side
        for axis, step, side in zip(
            np.ogrid[tuple(map(slice, grid.shape))], grid.spacing[::-1], half[::-1], strict=True
        )
    )
    body = grid.inside(source.image(outline), truth)
    back_mm = y.ravel()[body.any(axis=(0, 2))].max()
    if machine.mask_gap_mm is not None:
        outside_mm = ndimage.distance_transform_edt(~body, grid.spacing[::-1]) - machine.mask_gap_mm
        scanned = grid.covered_by(source, truth)
        density[scanned & (outside_mm > 0) & (outside_mm <= 2) & (y < back_mm - 40)] = 0.8
    density[np.broadcast_to((y > back_mm) & (y <= back_mm + machine.couch_mm), grid.shape)] = 0.9
    density = ndimage.gaussian_filter(density, 0.7 / np.array(grid.spacing[::-1]))
    radius = np.hypot(x, y) / machine.radius_mm
    slope = random.uniform(-0.7, 0.7, 3)
    shading = 1 + machine.shading * (radius**2 - 0.5 + (slope[0] * x + slope[1] * y + slope[2] * z) / machine.radius_mm)
    streaks = np.sin(40 * np.arctan2(y - 30, x + 10)) + np.sin(90 * radius)
    signal = density * shading + machine.noise * (0.3 * streaks + random.standard_normal(grid.shape, np.float32))
    values = machine.air + (machine.water - machine.air) * signal
    field = (radius <= 1) & (np.abs(z) <= half[2] * (1 - radius * machine.radius_mm / 1000))
    return grid.image(
        np.where(field, np.maximum(values, machine.padding), machine.padding).round().astype(np.float32)
    ), truth
