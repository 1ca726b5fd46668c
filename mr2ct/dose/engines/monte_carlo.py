"""Proton dose by MCsquare, an outside program, with a beam model like that of the pencil beam."""

import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import Mr2ctError, UsageError
from mr2ct.core.threads import CORES
from mr2ct.dose.engines.beam_set import BeamSet
from mr2ct.dose.libraries import load
from mr2ct.imaging.calibration import Curve
from mr2ct.imaging.grid import Grid, array_of

PROGRAM_VARIABLE = "MR2CT_MCSQUARE"
ENERGY_SPREAD_PERCENT = 1.1
NOZZLE_MM = 600.0
# MCsquare scores eV per gram for each proton, and pyRadPlan's weights are millions of protons.
GY_PER_WEIGHT = 1.602176e-19 * 1000 * 1e6
_MATERIAL_TABLE = "Scanners/UCL_Toshiba/HU_Material_Conversion.txt"
_WATER_MATERIAL = 17


@dataclass(frozen=True)
class MonteCarlo:
    """MCsquare, with its curve from HU to g/cm³ and the number of protons to simulate."""

    program: Path
    mass_density: Curve
    protons: int

    @classmethod
    def find(cls, mass_density: Curve, protons: int) -> "MonteCarlo":
        """The program that the environment names."""
        program = Path(os.environ.get(PROGRAM_VARIABLE, "")).absolute()
        beside = [program.parent / name for name in ("Materials", _MATERIAL_TABLE)]
        if not (program.is_file() and os.access(program, os.X_OK) and all(path.exists() for path in beside)):
            raise UsageError(
                f"Monte Carlo needs {PROGRAM_VARIABLE} to name the MCsquare program, with its Materials and Scanners "
                "folders beside it. `make mcsquare` unpacks them."
            )
        return cls(program, mass_density, protons)

    def beam_doses(self, plan: BeamSet, ct: sitk.Image, seed: int = 1) -> Iterator[np.ndarray]:
        """Dose to water from each beam, on the grid of `ct` (HU). Tissues follow Schneider's calibration."""
        weights = [sum(spot.weight for ray in beam.rays for spot in ray.beamlets) for beam in plan.beams]
        with tempfile.TemporaryDirectory(prefix="mr2ct-") as name:
            folder = Path(name)
            (folder / "Materials").symlink_to(self.program.parent / "Materials")
            (folder / "HU_Material_Conversion.txt").symlink_to(self.program.parent / _MATERIAL_TABLE)
            np.savetxt(
                folder / "HU_Density_Conversion.txt", np.c_[self.mass_density.hu, self.mass_density.values], "%g"
            )
            _write_ct(ct, folder / "CT.mhd")
            for beam, weight in zip(plan.beams, weights, strict=True):
                (folder / "BDL.txt").write_text(_beam_model(beam.sad))
                (folder / "Plan.txt").write_text(_plan_text(beam, weight, ct))
                (folder / "config.txt").write_text(_config(max(self.protons * weight / sum(weights), 1000), seed))
                yield self._run(folder) * weight * GY_PER_WEIGHT

    def _run(self, folder: Path) -> np.ndarray:
        dose = folder / "Outputs/Dose.mhd"
        dose.unlink(missing_ok=True)
        run = subprocess.run([self.program, "config.txt"], cwd=folder, capture_output=True, text=True, errors="replace")
        if run.returncode or not dose.exists():
            raise Mr2ctError(f"MCsquare failed with status {run.returncode}: {(run.stdout + run.stderr)[-500:]}")
        return array_of(sitk.ReadImage(dose))[:, ::-1, ::-1]


def _write_ct(ct: sitk.Image, path: Path) -> None:
    """MCsquare's x and y run the other way, and it measures from the corner of the image."""
    flipped = Grid.of(ct).image(array_of(ct)[:, ::-1, ::-1])
    flipped.SetOrigin((0.0, 0.0, 0.0))
    sitk.WriteImage(flipped, path)


def _config(protons: float, seed: int) -> str:
    options = {
        "Num_Threads": CORES,
        "RNG_Seed": seed,
        "Num_Primaries": round(protons),
        "Compute_stat_uncertainty": False,
        "Dose_to_Water_conversion": "OnlineSPR",
    }
    return "".join(f"{name} {value}\n" for name, value in options.items())


def _beam_model(source_distance_mm: float) -> str:
    machine = load("pyRadPlan.machines").load_from_name("protons", "Generic")
    rows = []
    for mev in machine.energies:
        gaussian = [machine.foci[mev][0].fwhm_iso / 2.355, 1e-4, 0.0] * 2
        rows.append(
            " ".join(f"{value:f}" for value in [mev, mev, ENERGY_SPREAD_PERCENT, 1e6, 1, *gaussian, 0, *gaussian])
        )
    columns = " ".join(
        f"Weight{n} " + " ".join(f"SpotSize{n}{a} Divergence{n}{a} Correlation{n}{a}" for a in "xy") for n in (1, 2)
    )
    return "\n".join(
        [
            "--UPenn beam model (double gaussian)--\n",
            f"Nozzle exit to Isocenter distance\n{NOZZLE_MM}\n",
            *(f"SM{axis} to Isocenter distance\n{source_distance_mm}\n" for axis in "XY"),
            "Range Shifter parameters\nRS_ID = water\nRS_type = binary",
            f"RS_material = {_WATER_MATERIAL}\nRS_density = 1.0\nRS_WET = 40\n",
            f"Beam parameters\n{len(rows)} energies\n",
            f"NominalEnergy MeanEnergy EnergySpread ProtonsMU {columns}",
            *rows,
            "",
        ]
    )


def _plan_text(beam: Any, total: float, ct: sitk.Image) -> str:
    layers = defaultdict(list)
    for ray in beam.rays:
        for spot in ray.beamlets:
            if spot.weight > 0:
                shifter = spot.range_shifter
                key = spot.energy, shifter.eq_thickness, beam.sad - shifter.source_rashi_distance
                layers[key].append((ray.ray_pos_bev[0], ray.ray_pos_bev[2], spot.weight))
    shifted = any(thickness_mm > 0 for _, thickness_mm, _ in layers)
    low, high = np.sort(Grid.of(ct).outer_corners(), axis=0)[[0, -1]]
    x, y, z = beam.iso_center
    lines = [
        "#TREATMENT-PLAN-DESCRIPTION\n#PlanName\nPlan\n#NumberOfFractions\n1\n##FractionID\n1\n##NumberOfFields\n1",
        f"###FieldsID\n1\n#TotalMetersetWeightOfAllFields\n{total:f}\n",
        f"#FIELD-DESCRIPTION\n###FieldID\n1\n###FinalCumulativeMeterSetWeight\n{total:f}",
        f"###GantryAngle\n{beam.gantry_angle:f}\n###PatientSupportAngle\n{beam.couch_angle:f}",
        f"###IsocenterPosition\n{x - low[0]:f}\t{high[1] - y:f}\t{z - low[2]:f}",
        *(["###RangeShifterID\nwater\n###RangeShifterType\nbinary"] if shifted else []),
        f"###NumberOfControlPoints\n{len(layers)}\n\n#SPOTS-DESCRIPTION",
    ]
    so_far = 0.0
    for number, ((mev, thickness_mm, distance_mm), spots) in enumerate(layers.items(), 1):
        so_far += sum(weight for _, _, weight in spots)
        lines.append(f"####ControlPointIndex\n{number}\n####SpotTunnedID\n1\n####CumulativeMetersetWeight\n{so_far:f}")
        lines.append(f"####Energy (MeV)\n{mev:f}")
        if shifted:
            lines.append(f"####RangeShifterSetting\n{'IN' if thickness_mm > 0 else 'OUT'}")
            lines.append(f"####IsocenterToRangeShifterDistance\n{distance_mm:f}")
            lines.append(f"####RangeShifterWaterEquivalentThickness\n{thickness_mm:f}")
        lines.append(f"####NbOfScannedSpots\n{len(spots)}\n####X Y Weight")
        lines.extend(" ".join(f"{value:f}" for value in spot) for spot in spots)
    return "\n".join(lines) + "\n"
