"""The image comparison as text, and as a folder with a report, a difference map and line profiles."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from mr2ct.core.atomic_files import published_folder
from mr2ct.core.csv_tables import write_rows
from mr2ct.evaluation.figures import measure
from mr2ct.evaluation.pair import Pair
from mr2ct.evaluation.record import ImageFigures
from mr2ct.imaging.calibration import Curve
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.grids import nearest_index, values
from mr2ct.imaging.outline import deepest_point
from mr2ct.io.nifti import save_nifti
from mr2ct.reporting.charts import COLOURS, Line, LineChart
from mr2ct.reporting.pages import number, render
from mr2ct.reporting.panels import GREYS, Panels, panels

EVALUATION_FILE = "evaluation.json"
_DIRECTIONS = ("z, towards the head", "y, towards the back", "x, towards the left")


def evaluate_to_folder(pair: Pair, mask: sitk.Image | None, curve: Curve, output: Path) -> ImageFigures:
    with published_folder(output) as folder:
        figures = measure(pair, mask, curve)
        point_mm = deepest_point(pair.real_body & pair.shared, Grid.of(pair.real))[0].tolist()
        lines = profiles(pair, point_mm)
        (folder / EVALUATION_FILE).write_text(figures.model_dump_json(indent=2) + "\n", "utf-8")
        difference = np.round(values(pair.synthetic) - values(pair.real)).clip(-32768, 32767).astype(np.int16)
        save_nifti(folder / "difference.nii.gz", difference, Grid.of(pair.real), "Synthetic minus real HU. Not a CT.")
        rows = [(name[0], *row) for name, table in lines.items() for row in table.round(2).tolist()]
        write_rows(folder / "profiles.csv", [("axis", "position_mm", "real_hu", "synthetic_hu"), *rows])
        page = render(
            "evaluation.html",
            patient=pair.patient,
            image=figures,
            ct=ct_panels(pair, point_mm),
            profiles=profile_charts(lines),
        )
        (folder / "report.html").write_text(page, "utf-8")
    return figures


def ct_panels(pair: Pair, point_mm: Sequence[float]) -> Panels:
    real, synthetic = values(pair.real), values(pair.synthetic)
    return panels(real, synthetic, pair.real, point_mm, window=(-500, 1300), difference=500, unit="HU", colours=GREYS)


def profiles(pair: Pair, point_mm: Sequence[float]) -> dict[str, np.ndarray]:
    """Along each axis through a point: rows of position in mm, real HU and synthetic HU."""
    index, found = nearest_index(point_mm, pair.real), {}
    for axis in (2, 1, 0):
        line = (*index[:axis], slice(None), *index[axis + 1 :])
        real, synthetic = (sitk.GetArrayViewFromImage(image)[line] for image in (pair.real, pair.synthetic))
        position_mm = pair.real.GetOrigin()[2 - axis] + pair.real.GetSpacing()[2 - axis] * np.arange(len(real))
        found[_DIRECTIONS[axis]] = np.c_[position_mm, real, synthetic]
    return found


def profile_charts(lines: dict[str, np.ndarray]) -> list[LineChart]:
    return [
        LineChart.of(
            [Line(mm, real, COLOURS[1], "Real"), Line(mm, synthetic, COLOURS[0], "Synthetic")], f"{name} (mm)", "HU"
        )
        for name, (mm, real, synthetic) in ((name, table.T) for name, table in lines.items())
    ]


def as_text(figures: ImageFigures) -> str:
    rows = [("", "cm³", "MAE (HU)", "bias (HU)", "PSNR (dB)", "SSIM", "NCC")]
    for name, each in {"body": figures, **figures.tissues}.items():
        rough = (number(value, 1) for value in (each.volume_cc, each.mae_hu, each.mean_error_hu, each.psnr_db))
        rows.append((name, *rough, number(each.ssim, 3), number(each.ncc, 3)))  # type: ignore[arg-type]
    lines = [f"{name:<5}" + "".join(f"{cell:>11}" for cell in cells) for name, *cells in rows]
    lines.append(f"Dice: bone {number(figures.bone_dice, 3)}, body {number(figures.body_dice, 3)}")
    if outline := figures.outline_distance:
        lines.append(f"Outline distance: mean {outline.mean_mm:.1f} mm, 95th percentile {outline.p95_mm:.1f} mm")
    paths = figures.path_length_difference
    lines.append(f"Water-equivalent path, synthetic minus real: {paths.mean_mm:+.1f} ± {paths.sd_mm:.1f} mm")
    return "\n".join(lines + figures.notes)
