"""The image comparison as text, and as a folder with a report, a difference map and line profiles."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mr2ct.core.csv_tables import write_rows
from mr2ct.evaluation.alignment import AlignedCts
from mr2ct.evaluation.record import Agreement, ImageFigures
from mr2ct.evaluation.traceability import Traceability
from mr2ct.imaging.outline import deepest_point
from mr2ct.io.nifti import save_nifti
from mr2ct.reporting.charts import COLOURS, Line, line_chart
from mr2ct.reporting.pages import number, render
from mr2ct.reporting.panels import CT_WINDOW_HU, Column, three_planes

EVALUATION_FILE = "evaluation.json"
DIFFERENCE_WINDOW_HU = (-500, 500)
_DIRECTIONS = ("x, towards the left", "y, towards the back", "z, towards the head")


class Evaluation(ImageFigures):
    """The image figures and what they were made from, as `evaluation.json` holds them."""

    traceability: Traceability


def write_evaluation(folder: Path, evaluation: Evaluation, cts: AlignedCts) -> None:
    """Writes `evaluation.json`, `report.html`, the difference map and the line profiles."""
    cts = cts.shortened()
    point_mm = deepest_point(cts.real_body & cts.compared, cts.grid)[0].tolist()
    (folder / EVALUATION_FILE).write_text(evaluation.model_dump_json(indent=2) + "\n", "utf-8")
    difference = np.round(cts.synthetic - cts.real).clip(-32768, 32767).astype(np.int16)
    save_nifti(folder / "difference.nii.gz", difference, cts.grid, "Synthetic minus real HU. Not a CT.")
    rows = [(name[0], *row) for name, table in _profiles(cts, point_mm).items() for row in table.round(2).tolist()]
    write_rows(folder / "profiles.csv", [("axis", "position_mm", "real_hu", "synthetic_hu"), *rows])
    page = render("evaluation.html", sources=evaluation.traceability, image=evaluation, ct=ct_pictures(cts, point_mm))
    (folder / "report.html").write_text(page, "utf-8")


def ct_pictures(cts: AlignedCts, point_mm: Sequence[float]) -> dict[str, list[str]]:
    """The pictures that `image.html` shows through a point: the `planes`, and the line `profiles`."""
    columns = [
        Column("Real CT (HU)", cts.grid.image(cts.real), "gray", CT_WINDOW_HU),
        Column("Synthetic CT (HU)", cts.grid.image(cts.synthetic), "gray", CT_WINDOW_HU),
        Column("Synthetic − real (HU)", cts.grid.image(cts.synthetic - cts.real), "RdBu_r", DIFFERENCE_WINDOW_HU),
    ]
    profiles = []
    for name, table in _profiles(cts, point_mm).items():
        mm, real, synthetic = table.T
        lines = [Line(mm, real, COLOURS[1], "Real"), Line(mm, synthetic, COLOURS[0], "Synthetic")]
        profiles.append(line_chart(lines, f"{name} (mm)", "HU", height_in=1.6))
    return {"planes": [three_planes(columns, cts.grid, point_mm)], "profiles": profiles}


def as_text(figures: ImageFigures) -> str:
    """The figures as a table for a terminal."""
    lines = _table(figures)
    if after := figures.deformed:
        lines += [
            f"After a deformable registration, with shifts of up to {after.largest_shift_mm:.1f} mm:",
            *_table(after),
        ]
    return "\n".join(lines + figures.notes)


def _table(figures: Agreement) -> list[str]:
    rows = [["", "cm³", "MAE (HU)", "bias (HU)", "PSNR (dB)", "SSIM", "NCC"]]
    for name, each in {"body": figures, **figures.tissues}.items():
        rough = (number(value, 1) for value in (each.volume_cc, each.mae_hu, each.mean_error_hu, each.psnr_db))
        rows.append([name, *rough, number(each.ssim, 3), number(each.ncc, 3)])
    lines = [f"{name:<5}" + "".join(f"{cell:>11}" for cell in cells) for name, *cells in rows]
    lines.append(f"Dice: bone {number(figures.bone_dice, 3)}, body {number(figures.body_dice, 3)}")
    if outline := figures.outline_distance:
        lines.append(f"Outline distance: mean {outline.mean_mm:.1f} mm, 95th percentile {outline.p95_mm:.1f} mm")
    paths = figures.path_length_difference
    return [*lines, f"Water-equivalent path, synthetic minus real: {paths.mean_mm:+.1f} ± {paths.sd_mm:.1f} mm"]


def _profiles(cts: AlignedCts, point_mm: Sequence[float]) -> dict[str, np.ndarray]:
    """Along each axis through a point: rows of position in mm, real HU and synthetic HU."""
    index, found = cts.grid.nearest_voxel(point_mm), {}
    for axis, name in enumerate(_DIRECTIONS):
        line: tuple[int | slice, ...] = (*index[: 2 - axis], slice(None), *index[3 - axis :])
        position_mm = cts.grid.origin[axis] + cts.grid.spacing[axis] * np.arange(cts.grid.size[axis])
        found[name] = np.c_[position_mm, cts.real[line], cts.synthetic[line]]
    return found
