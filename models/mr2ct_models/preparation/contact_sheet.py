"""One page on which every registration can be judged by eye, the doubtful ones first."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np
import SimpleITK as sitk
from PIL import Image
from scipy import ndimage

from mr2ct.core.csv_tables import write_rows
from mr2ct.imaging.hounsfield import BONE_FROM_HU
from mr2ct.imaging.outline import SKIN_HU
from mr2ct.imaging.signal import foreground_level
from mr2ct_models.preparation.outcome import Outcome

PANEL_PIXELS = 280
SHEET_FILE = "contact-sheet.html"
TABLE_FILE = "patients.csv"


def draw_overlay(mr: sitk.Image, ct: sitk.Image, mask: sitk.Image) -> bytes:
    """A PNG of three planes through the mask's centre: the MR, with the CT's skin in blue and its bone in orange."""
    signal, hu, inside = map(sitk.GetArrayViewFromImage, (mr, ct, mask))
    extent_mm = np.multiply(signal.shape, mr.GetSpacing()[::-1])
    pixels, white = np.ceil(extent_mm / extent_mm.max() * PANEL_PIXELS).astype(int), foreground_level(signal, 99)
    sheet = Image.new("RGB", (3 * PANEL_PIXELS, PANEL_PIXELS))
    for axis, index in enumerate(np.round(ndimage.center_of_mass(inside)).astype(int)):
        rows, columns = np.delete(pixels, axis).tolist()
        grey, density = (
            np.asarray(Image.fromarray(each.take(index, axis).astype(np.float32)).resize((columns, rows)))
            for each in (signal, hu)
        )
        panel = (np.clip(grey / white, 0, 1) * 255).astype(np.uint8)[..., None].repeat(3, axis=2)
        for level_hu, colour in ((SKIN_HU, (60, 170, 255)), (BONE_FROM_HU, (255, 150, 0))):
            dense = density > level_hu
            panel[dense & ~ndimage.binary_erosion(dense, border_value=1)] = colour
        corner = (axis * PANEL_PIXELS + (PANEL_PIXELS - columns) // 2, (PANEL_PIXELS - rows) // 2)
        sheet.paste(Image.fromarray(panel[::-1] if axis else panel), corner)
    sheet.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def write_contact_sheet(folder: Path, outcomes: Sequence[Outcome]) -> None:
    """Writes the page, and the same figures as a table."""
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    worst_first = sorted(
        outcomes, key=lambda one: (one.placed in ("train", "val"), one.agreement.similarity if one.agreement else 1)
    )
    page = templates.get_template(SHEET_FILE).render(outcomes=worst_first)
    (folder / SHEET_FILE).write_text(page, "utf-8", errors="replace")
    rows: list[Sequence[object]] = [("patient", "placed", "outline_dice", "similarity", "overlap", "note")]
    for one in outcomes:
        measures = [round(value, 3) for value in vars(one.agreement).values()] if one.agreement else ["", "", ""]
        rows.append((one.patient, one.placed, *measures, one.note))
    write_rows(folder / TABLE_FILE, rows)
