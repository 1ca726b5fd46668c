"""What patients bring to a scan. Each takes a subject, a strength from 0 (harmless) to 1 (gross), and a generator."""

import numpy as np

from benchmarks.trial.places import anywhere_on_vault, ball, between, smooth_field


def bolus(head, strength, random):
    """A slab, a wet dressing or a gel pad on the skin."""
    patch = ball(head, head.skin(anywhere_on_vault(random)), random.uniform(20, 60))
    slab = _layer(head, 0, between(2, 14, strength)) * patch
    return np.maximum(head.mr, slab * random.uniform(0.3, 1.3) * head.white)


def pad_beside(head, strength, random):
    """A cushion or an ear defender that shows, clear of the skin."""
    gap_mm = random.uniform(2, 10)
    patch = ball(head, head.skin(anywhere_on_vault(random)), random.uniform(25, 55))
    pad = _layer(head, gap_mm, gap_mm + between(2, 18, strength)) * patch
    return np.maximum(head.mr, pad * random.uniform(0.3, 1.5) * head.white)


def marker(head, strength, random):
    radius_mm = between(3, 12, strength)
    capsule = ball(head, head.skin(anywhere_on_vault(random), 1 - radius_mm), radius_mm)
    return np.maximum(head.mr, capsule * random.uniform(1, 2.5) * head.white)


def subdural_fluid(head, strength, random):
    centre = head.skin(anywhere_on_vault(random), 12)
    thickness_mm = between(2, 18, strength) * np.sqrt(
        np.maximum(1 - np.square(head.distance_mm(centre) / random.uniform(35, 85)), 0)
    )
    fluid = np.clip((thickness_mm - head.under_skull_mm) / head.step_mm + 0.5, 0, 1)
    fluid *= (head.under_skull_mm > 0) & (thickness_mm > 0)
    return _painted(head, fluid, random.uniform(0.03, 0.3), random)


def cavity(head, strength, random):
    """A cyst, or what a resection left, anywhere in the brain."""
    centre = head.skin(anywhere_on_vault(random), random.uniform(15, 65))
    lesion = ball(head, centre, between(6, 35, strength)) * (head.under_skull_mm > 0)
    return _painted(head, lesion, random.uniform(0.02, 0.25), random)


def large_ventricles(head, strength, random):
    width_mm = between(8, 28, strength)
    inside = (np.abs(head.x) - width_mm * 0.8) ** 2 + (head.y / 2.3) ** 2 + (head.z - 5) ** 2 < width_mm**2
    return _painted(head, inside * (head.under_skull_mm > 8), random.uniform(0.05, 0.25), random)


def bright_lesion(head, strength, random):
    """A bleed, or a tumour that takes up contrast agent. It may lie against the skull."""
    centre = head.skin(anywhere_on_vault(random), random.uniform(12, 50))
    lesion = ball(head, centre, between(8, 38, strength)) * (head.under_skull_mm > 0)
    return _painted(head, lesion, random.uniform(1.3, 2.5), random)


def bright_skull(head, strength, random):
    """Fatty marrow, or a lesion in the bone, that is as bright as soft tissue."""
    patch = ball(head, head.skin(anywhere_on_vault(random), 10), random.uniform(20, 60)) * (head.hu > 150)
    return np.maximum(head.mr, patch * between(0.3, 1.2, strength) * head.white)


def dark_scalp(head, strength, random):
    """A patch of scalp without signal, as under staples or a scar."""
    patch = ball(head, head.skin(anywhere_on_vault(random)), between(8, 50, strength)) * head.scalp
    return head.mr * (1 - patch * random.uniform(0.7, 1))


def _layer(head, from_mm, to_mm):
    middle_mm, half_mm = (from_mm + to_mm) / 2, (to_mm - from_mm) / 2
    return np.clip((half_mm - np.abs(head.from_skin_mm - middle_mm)) / head.step_mm + 0.5, 0, 1)


def _painted(head, share, signal, random):
    paint = np.abs(signal + 0.02 * smooth_field(head, 1, random)) * head.white
    return head.mr * (1 - share) + paint * share
