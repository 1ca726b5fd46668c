"""Fat-suppressed T1 of the abdomen, drawn afresh for each patch from a CT's tissue maps.

The ranges are meant to be wider than scanners are, from deep fat suppression to fat almost as bright as muscle,
so that a network must read shapes and not grey levels alone. Signal is relative to unenhanced liver.
"""

import torch
from torch import Tensor

from mr2ct_models.training.augmentation import with_rician_noise
from mr2ct_models.training.noise import blur, chance, smooth_field, uniform


def simulate_fat_suppressed_t1(maps: Tensor, weak_share: float) -> Tensor:
    """An MR for each patch of tissue maps, which has the channels of `preparation.tissues.Tissues` in their order.

    In `weak_share` of the patches, fat, muscle and marrow are all but alike, and the coil's shading is strong.
    """
    fat, muscle, organ, marrow, canal, uptake, depth_mm = maps.split(1, dim=1)

    def between(low: float, high: float) -> Tensor:
        return uniform(fat, low, high)

    weak = chance(fat, weak_share)

    def either(usual: tuple[float, float], if_weak: tuple[float, float]) -> Tensor:
        return torch.lerp(between(*usual), between(*if_weak), weak)

    def mottled(cell: float, spread: float) -> Tensor:
        return (either((0, spread), (0, spread / 2)) * smooth_field(fat, cell)).exp()

    def spots(cell: float, above: float) -> Tensor:
        return ((blur(smooth_field(fat, cell)) - above) * 3).clamp(0, 1)

    muscle_level = either((0.42, 0.85), (0.5, 0.75))
    organ_level = (
        (1 + between(0.0, 0.55) * uptake + weak * (uptake - 0.7).clamp(min=0)) * mottled(12, 0.15) * mottled(2.5, 0.08)
    )
    vessels, cysts = spots(2, 1.5), spots(9, 1.9)
    organ_level = organ_level * (1 + between(0, 0.7) * vessels) * (1 - between(0, 0.8) * cysts)
    skin = (depth_mm / 2).clamp(0, 1) * (2 - depth_mm / 2.5).clamp(0, 1) * between(0, 1)
    fluid = (
        (canal * 4).clamp(0, 1) * (1 - chance(fat, 0.7) * (canal * 6 - 3).clamp(0, 1)) * either((0.3, 0.85), (0.5, 0.9))
    )
    water = (muscle * muscle_level * mottled(5, 0.1) + organ * organ_level) * (1 - fluid)
    water = water + marrow ** either((1, 1), (0.2, 0.7)) * muscle_level * either((0.45, 1), (0.75, 1.1)) * mottled(
        3, 0.12
    )
    veins_round_bone = (blur(blur(marrow)) - marrow).clamp(min=0) * smooth_field(fat, 3).clamp(min=0)
    water = water + weak * between(0, 1.2) * veins_round_bone * (fat + muscle)
    water = water + fat * (skin * muscle_level + between(0, 0.5) * spots(1.5, 1.3))

    fat_level = muscle_level * either((0.15, 0.95), (0.8, 1.1)) * mottled(20, 0.2) * mottled(2, 0.1)
    unsuppressed = chance(fat, 0.3) * (smooth_field(fat, 32) - 0.2).clamp(0, 1) * (depth_mm / -30).exp()
    lipid = fat * (1 - skin) * (fat_level + 2.5 * unsuppressed)
    # With an opposed-phase echo, water and fat in one voxel cancel, which draws a dark line round each organ.
    mr = water + lipid - between(0, 1.6) * chance(fat, 0.6) * (1 - weak) * torch.minimum(water, lipid)
    # Lung loses more signal than its density accounts for.
    mr = mr * (2 * (fat + muscle + organ + marrow)).clamp(1e-3, 1) ** between(0, 0.8)

    near_coil = (depth_mm / -either((15, 45), (20, 60))).exp() * (smooth_field(fat, 48) * 0.5 + 0.5).clamp(min=0)
    mr = (
        mr
        * (1 + either((0, 1), (0.4, 1.4)).square() * 1.8 * near_coil)
        * mottled(40, 0.3)
        * either((-0.75, 0.05), (-0.9, -0.3)).exp()
    )
    mr = torch.lerp(mr, blur(mr), between(-0.7, 0.9)).clamp(min=0)
    ghost = mr.roll(mr.shape[-2] // 3, -2) * between(0, 0.06) * smooth_field(fat, 4).abs()
    return with_rician_noise(mr + ghost * chance(fat, 0.5), either((0, 0.18), (0, 0.11)).square() + 0.002)
