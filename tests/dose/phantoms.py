"""Small CTs and doses whose answers are known."""

import numpy as np
import SimpleITK as sitk
from pydicom.uid import CTImageStorage

from mr2ct.dose.engines.beam_set import BeamSet
from mr2ct.evaluation.alignment import align
from mr2ct.evaluation.input_ct import InputCt
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.write.mr import write_mr_series


def drawn(paint, size=(40, 40, 24), spacing_mm=3.0):
    """An image centred on the origin, from a function of x, y and z in mm."""
    spacing = np.broadcast_to(spacing_mm, 3).astype(float)
    grid = Grid(tuple(size), tuple(spacing.tolist()), tuple((-(np.array(size) - 1) / 2 * spacing).tolist()))
    x, y, z = np.moveaxis(grid.points(np.indices(size).T), -1, 0)
    voxels = np.broadcast_to(paint(x, y, z), x.shape)
    return grid.image(voxels.astype(bool if voxels.dtype == bool else np.float32, order="C"))


def as_dicom(ct, folder, **attributes):
    """A CT as a DICOM series."""
    tags = {"Modality": "CT", "SOPClassUID": CTImageStorage, "RescaleSlope": 1, "RescaleIntercept": 0}
    return write_mr_series(ct, folder, **tags | attributes)


def skull(bone_hu=1200, **grid):
    """A cylinder of water, 108 mm across, with 9 mm of bone under its skin."""
    return drawn(
        lambda x, y, z: np.select([np.hypot(x, y) > 54, np.hypot(x, y) > 51, np.hypot(x, y) > 42], [-1000, 0, bone_hu]),
        **grid,
    )


def tank(slab_hu=0, **grid):
    """A cube of water, 108 mm across. A slab 18 mm thick lies across it, 6 mm under its front face."""
    return drawn(
        lambda x, y, z: np.select([np.maximum(abs(x), abs(y)) > 54, abs(y + 39) < 9], [-1000, slab_hu]), **grid
    )


def aligned(real, synthetic, **options):
    return align(InputCt(real), InputCt(synthetic), **options)


def saved(image, path):
    sitk.WriteImage(image, path)
    return str(path)


def proton_field(mev=102.0, gantry_deg=0.0, couch_deg=0.0, spots=None, shifter_mm=0.0):
    """One energy. By default, a square of 7 × 7 equal spots 6 mm apart."""
    from mr2ct.dose.engines import pencil_beam

    with pencil_beam.pyradplan():
        from pyRadPlan import machines, stf

        energies = machines.load_from_name("protons", "Generic").energies
    axes, source = pencil_beam.beam_axes(gantry_deg, couch_deg), np.array([0.0, -10_000.0, 0.0])
    shifter = {"eq_thickness": shifter_mm, "source_rashi_distance": 9_900.0 * bool(shifter_mm)}
    rays = []
    for across, up in spots or [(6.0 * i, 6.0 * j) for i in range(-3, 4) for j in range(-3, 4)]:
        at = np.array([across, 0.0, up])
        spot = stf.IonSpot(energy=energies[np.abs(energies - mev).argmin()], range_shifter=shifter)
        rays.append(stf.Ray(beamlets=[spot], ray_pos_bev=at, ray_pos=axes @ at))
    beam = stf.Beam(
        gantry_angle=gantry_deg,
        couch_angle=couch_deg,
        SAD=10_000.0,
        iso_center=np.zeros(3),
        rays=rays,
        source_point_bev=source,
        source_point=axes @ source,
    )
    return BeamSet("proton", (beam,), "One field.")


def pencil_dose(plan, ct, curve=None, grid_mm=3.0):
    from mr2ct.dose.engines.grid import relative_density
    from mr2ct.dose.engines.pencil_beam import doses
    from mr2ct.imaging.calibration import GENERIC_CURVE

    density = relative_density(ct, curve or GENERIC_CURVE, Grid.of(ct).respaced([grid_mm] * 3))
    return Grid.of(density).image(sum(doses(plan, [density], sitk.GetArrayFromImage(density) > 0.3))[0])


def centroid_mm(dose, above=0.5):
    values = sitk.GetArrayFromImage(dose)
    hot = values > above * values.max()
    return Grid.of(dose).points(np.average(np.argwhere(hot), axis=0, weights=values[hot])[::-1])
