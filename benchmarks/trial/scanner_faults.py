"""What scanners do to an image. Each takes a subject, a strength from 0 (harmless) to 1 (gross), and a generator."""

import numpy as np
from scipy import fft, ndimage

from benchmarks.trial.places import anywhere_on_vault, ball, between, shifted, smooth_field


def noise(head, strength, random):
    return _rician(head, between(0.02, 0.3, strength), random)


def coarse_noise(head, strength, random):
    """Of voxels that were interpolated from 3 or 4 mm."""
    grain = random.uniform(1.2, 1.8) / head.step_mm
    real, imaginary = (smooth_field(head, grain * head.step_mm, random) for _ in range(2))
    spread = between(0.02, 0.22, strength) * head.white
    return np.hypot(head.mr + spread * real, spread * imaginary)


def parallel_imaging_noise(head, strength, random):
    """Strongest in a band through the middle."""
    band = np.exp(-np.square(head.along(random.integers(1, 3)) / 30))
    return _rician(head, between(0.04, 0.45, strength) * band, random)


def ghosts(head, strength, random):
    axis, steps = random.integers(1, 3), round(random.uniform(15, 110) / head.step_mm)
    copies = np.roll(head.mr, steps, axis) + np.roll(head.mr, -steps, axis) * random.integers(2)
    return np.abs(head.mr + between(0.02, 0.3, strength) * copies * np.exp(1j * random.uniform(0, np.pi) ** 2 / np.pi))


def wrap(head, strength, random):
    """One side of the head is aliased beside the other, from 12 mm clear of it to overlapping by 25 mm."""
    axis, sign = random.integers(3), random.choice([-1, 1])
    if axis == 0:  # the neck, over the vertex
        top_mm = head.skin((1, 0, 0))[0] - between(-12, 25, strength)
        return head.mr + shifted(head, head.mr, (top_mm - head.z.min(), 0, 0))
    first, last = np.flatnonzero(head.body[head.z.ravel() > -20].any(axis=(0, 3 - axis)))[[0, -1]]
    period_mm = (last - first) * head.step_mm - between(-12, 25, strength)
    return head.mr + shifted(head, head.mr, np.eye(3)[axis] * sign * period_mm) * random.uniform(0.5, 1)


def dim_band(head, strength, random):
    band = np.abs(head.along(random.integers(3)) - random.uniform(-20, 60)) < random.uniform(1.5, 9)
    return head.mr * np.where(band, between(0.8, 0.05, strength), 1)


def bright_band(head, strength, random):
    band = np.abs(head.along(random.integers(3)) - random.uniform(-20, 60)) < random.uniform(1.5, 12)
    return head.mr * np.where(band, between(1.2, 3.5, strength), 1)


def saturation_band(head, strength, random):
    """A saturated slab that was laid over one edge of the vault."""
    unit = anywhere_on_vault(random)
    beyond_mm = head.z * unit[0] + head.y * unit[1] + head.x * unit[2] - head.skin(unit) @ unit
    return head.mr * (1 - random.uniform(0.75, 1) * np.clip((beyond_mm + between(0, 25, strength)) / 3, 0, 1))


def venetian_blinds(head, strength, random):
    stripes = head.along(random.integers(3)) // random.choice([2, 4, 6]) % 2
    return head.mr * (1 - between(0.1, 0.8, strength) * stripes)


def spike(head, strength, random):
    """One wrong point of k-space lays stripes over the image."""
    wave = random.normal(size=3) * (random.integers(2), 1, 1)
    wave *= 2 * np.pi / random.uniform(5, 25) / np.linalg.norm(wave)
    phase = head.z * wave[0] + head.y * wave[1] + head.x * wave[2]
    return np.abs(head.mr + between(0.03, 0.5, strength) * head.white * np.exp(1j * phase))


def zipper(head, strength, random):
    """A sheet of noise, from a radio signal that leaked in."""
    sheet = np.abs(head.along(random.integers(1, 3)) - random.uniform(-60, 60)) < random.uniform(1, 4)
    return _rician(head, between(0.1, 1.2, strength) * sheet, random)


def two_positions(head, strength, random):
    """The patient moved once, and the image is a blend of before and after."""
    step, share = _unit(random) * between(1, 12, strength), random.uniform(0.3, 0.5)
    centred = random.integers(2) * share
    return (1 - share) * shifted(head, head.mr, -centred * step) + share * shifted(head, head.mr, (1 - centred) * step)


def nodding(head, strength, random):
    axes, degrees = ((0, 1), (1, 2), (0, 2))[random.integers(3)], between(1, 10, strength)
    turned = (ndimage.rotate(head.mr, side * degrees / 2, axes, reshape=False, order=1) for side in (1, -1))
    return sum(turned) / 2


def restlessness(head, strength, random):
    """Each few lines of k-space were acquired in another position."""
    axis = random.integers(1, 3)
    spectrum = np.moveaxis(fft.fftn(head.mr), axis, 0)
    frequencies = np.meshgrid(*(fft.fftfreq(n, head.step_mm) for n in spectrum.shape), indexing="ij", sparse=True)
    moves = np.repeat(random.normal(size=(3, len(spectrum))), random.integers(2, 8), axis=1)[:, : len(spectrum)]
    moves = (moves - moves[:, :1]) * between(0.2, 3, strength) * (np.abs(frequencies[0].ravel()) > 0.008)
    phase = sum(frequency * move[:, None, None] for frequency, move in zip(frequencies, moves, strict=True))
    return np.abs(fft.ifftn(np.moveaxis(spectrum * np.exp(2j * np.pi * phase), 0, axis)))


def stack_step(head, strength, random):
    """The patient moved between two stacks of slices."""
    axis = random.integers(3)
    step = _unit(random) * (np.arange(3) != axis)
    moved = shifted(head, head.mr, step / np.linalg.norm(step) * between(1, 14, strength))
    return np.where(head.along(axis) > random.uniform(0, 45), moved, head.mr)


def lost_slices(head, strength, random):
    """Slices are missing, and the stack was closed up over the gap."""
    axis = random.integers(3)
    closed_up = shifted(head, head.mr, -np.eye(3)[axis] * 2 * round(between(1, 5, strength)))
    return np.where(head.along(axis) > random.uniform(0, 45), closed_up, head.mr)


def interleave_motion(head, strength, random):
    """The patient moved between the odd slices and the even."""
    moved = shifted(head, head.mr, np.array([0, *_unit(random)[:2]]) * between(1, 12, strength))
    return np.where(head.z // random.choice([2, 4]) % 2 > 0, moved, head.mr)


def low_resolution(head, strength, random):
    """Few lines were acquired and then interpolated, which blurs and rings."""
    spectrum = fft.fftn(head.mr)
    for axis in random.permutation(3)[: random.integers(1, 4)]:
        kept = np.abs(fft.fftfreq(head.mr.shape[axis], head.step_mm)) < 0.5 / between(2.2, 9, strength)
        spectrum *= np.expand_dims(kept, [other for other in range(3) if other != axis])
    return np.abs(fft.ifftn(spectrum))


def blur(head, strength, random):
    return ndimage.gaussian_filter(head.mr, between(0.6, 3.5, strength) / head.step_mm)


def shading(head, strength, random):
    unit = _unit(random)
    return head.mr * between(1.5, 14, strength**2) ** ((head.z * unit[0] + head.y * unit[1] + head.x * unit[2]) / 180)


def dead_coil(head, strength, random):
    near = np.exp(-np.square(head.distance_mm(head.skin(anywhere_on_vault(random))) / random.uniform(30, 70)))
    return head.mr * (1 - between(0.3, 1, strength) * near)


def surface_flare(head, strength, random):
    """A coil element lies on the skin."""
    near = np.exp(-head.distance_mm(head.skin(anywhere_on_vault(random))) / random.uniform(15, 40))
    return head.mr * (1 + between(0.5, 8, strength) * near)


def suppressed_fat(head, strength, random):
    fat = ndimage.gaussian_filter((head.scalp & (head.mr > 0.4 * head.white)).astype(np.float32), 0.5)
    return head.mr * (1 - between(0.3, 0.95, strength) * np.minimum(1.3 * fat, 1))


def chemical_shift(head, strength, random):
    fat = np.maximum(head.mr - 0.35 * head.white, 0) * head.scalp
    step = np.eye(3)[random.integers(3)] * random.choice([-1, 1]) * between(1, 7, strength)
    return head.mr - fat + shifted(head, fat, step)


def clipping(head, strength, random):
    return np.minimum(head.mr, between(1.2, 0.3, strength) * head.white)


def grey_curve(head, strength, random):
    """The image was exported through a viewer's contrast curve."""
    return head.white * (head.mr / head.white) ** (between(1.1, 2.6, strength) ** random.choice([-1, 1]))


def thresholding(head, strength, random):
    """The scanner set all that is dim to zero."""
    return head.mr * (head.mr > between(0.05, 0.6, strength) * head.white)


def offset(head, strength, random):
    return head.mr + between(0.03, 0.6, strength) * head.white


def metal_at_skull(head, strength, random):
    """A void, with the lost signal piled up at one edge."""
    point, radius_mm = head.skin(anywhere_on_vault(random), random.uniform(2, 14)), between(5, 32, strength)
    pile_up = ball(head, point + _unit(random) * 3, radius_mm) * random.uniform(0, 1.5)
    return head.mr * (1 + pile_up) * (1 - ball(head, point, radius_mm))


def metal_at_teeth(head, strength, random):
    front_mm = head.skin((0, -1, 0))[1]
    point = (random.uniform(-100, -85), front_mm + random.uniform(20, 40), random.uniform(-25, 25))
    return head.mr * (1 - ball(head, point, between(10, 45, strength)))


def cut_off(head, strength, random):
    direction = [(1, 0, 0), (0.2, 1, 0), (0.3, -1, 0), (0.2, 0, 1), (0.2, 0, -1)][random.integers(5)]
    axis = int(np.abs(direction).argmax())
    return head.mr * (head.along(axis) * direction[axis] < abs(head.skin(direction)[axis]) - between(0, 18, strength))


def _rician(head, spread, random):
    real, imaginary = spread * head.white * random.standard_normal((2, *head.mr.shape), np.float32)
    return np.hypot(head.mr + real, imaginary)


def _unit(random):
    vector = random.normal(size=3)
    return vector / np.linalg.norm(vector)
