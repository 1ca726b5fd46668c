"""The report's first page as a picture: the patient, the verdict and the checks. It is drawn without a browser."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from markupsafe import Markup
from matplotlib import get_data_path
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

from mr2ct.io.dicom.read.patient import Patient
from mr2ct.qa.record import Check, Measurement, QaRecord
from mr2ct.qa.report.units import words_and_unit
from mr2ct.reporting.pages import render

_WIDTH, _HEIGHT, _MARGIN = 1240, 1754, 70  # A4 at 150 dots an inch
_RIGHT = _WIDTH - _MARGIN
_INK, _SOFT, _LINE = "#1b2430", "#5a6675", "#d8dee6"
_TONES = {"pass": ("#17693a", "#e7f5ec"), "review": ("#8a5600", "#fff4dc"), "fail": ("#b3261e", "#fdeceb")}
_FONTS = Path(get_data_path(), "fonts", "ttf")
_BLOCK_END = re.compile(r"</strong>|<ul>|</li>|</section>|</p>")
_NOT_DRAWN = "A box stands for a letter that this picture cannot show. The Structured Report and report.html have it."


def verdict_paragraphs(qa: QaRecord) -> list[str]:
    """The text of the report's verdict box: its headline, its findings, the approvals and what is not validated."""
    blocks = _BLOCK_END.split(render("verdict.html", qa=qa))
    return [text for block in blocks if (text := Markup(block).striptags())]


def draw_first_page(qa: QaRecord, patient: Patient) -> np.ndarray:
    """The page as RGB rows. It is longer than A4 if its text needs that."""
    page = _Page()
    origin = qa.provenance
    page.write("Synthetic CT: QA report", size=32, bold=True)
    page.write(
        f"{origin.created:%Y-%m-%d %H:%M} UTC · mr2ct {origin.software_version} · not a certified medical device",
        colour=_SOFT,
    )
    page.rule(_INK)
    born = ", ".join(filter(None, (patient.birth_date, patient.sex)))
    page.facts({"Patient": patient.name, "Patient ID": patient.id, "Born, sex": born})
    page.facts({"CT series": origin.ct_series_uid, "Study date": patient.study_date, "Model": origin.model_name})

    top = page.y = page.y + 8
    headline, *paragraphs = verdict_paragraphs(qa)
    tone, wash = _TONES[qa.verdict]
    page.y += 14
    page.write(headline, _MARGIN + 26, _RIGHT - 16, size=26, bold=True, colour=tone)
    approvals = [" ".join(str(approval).split()) for approval in qa.approvals]
    for paragraph in paragraphs:
        page.write(paragraph, _MARGIN + 26, _RIGHT - 16, bold=paragraph in approvals)
    page.boxes += [((_MARGIN, top, _RIGHT, page.y + 8), wash), ((_MARGIN, top, _MARGIN + 9, page.y + 8), tone)]
    page.y += 24
    page.write("The mask and the couch are not in this CT. Add them in the planning system.", bold=True)
    for note in qa.notes:
        page.write(note)

    page.y += 14
    page.write("Checks", size=22, bold=True)
    for check in qa.checks:
        _check_row(page, check)
    page.rule()
    regular = FT2Font(str(_FONTS / "DejaVuSans.ttf"))
    if not all(regular.get_char_index(ord(letter)) for _, line, _, _ in page.lines for letter in line):
        page.write(_NOT_DRAWN, size=15, colour=_SOFT)
    return page.pixels()


def _check_row(page: "_Page", check: Check) -> None:
    page.rule()
    top = page.y
    page.write(check.name, bold=True)
    page.y = top
    page.write(check.level.upper(), 265, size=16, bold=True, colour=_TONES[check.level][0])
    page.y = top
    page.write(check.message, 370, size=17)
    figures = list(map(_figure, check.measurements))
    if isinstance(check.value, str):
        figures.append(f"found: {check.value}" + (f" (wanted: {check.limit})" if check.limit else ""))
    page.write("; ".join(figures), 370, size=15, colour=_SOFT)


def _figure(measurement: Measurement) -> str:
    words, unit = words_and_unit(measurement.name)
    return f"{words} {measurement.value:g} {unit.text} ({measurement.limit})"


class _Page:
    """Collects lines of text and filled boxes from the top down, and draws them once its height is known."""

    def __init__(self) -> None:
        self.y = _MARGIN
        self.lines: list[tuple[tuple[int, int], str, ImageFont.FreeTypeFont, str]] = []
        self.boxes: list[tuple[tuple[int, int, int, int], str]] = []

    def write(
        self,
        text: str,
        left: int = _MARGIN,
        right: int = _RIGHT,
        *,
        size: int = 18,
        bold: bool = False,
        colour: str = _INK,
    ) -> None:
        font = _font(size, bold)
        for line in _wrapped(text, font, right - left):
            self.lines.append(((left, self.y), line, font, colour))
            self.y += round(1.35 * size)
        self.y += 4 if text else 0

    def facts(self, facts: dict[str, str | None]) -> None:
        top = bottom = self.y
        for (name, value), (left, right) in zip(
            facts.items(), ((_MARGIN, 680), (700, 920), (940, _RIGHT)), strict=True
        ):
            self.y = top
            self.write(name, left, right, size=15, colour=_SOFT)
            self.write((value or "not given")[:200], left, right, bold=True)
            bottom = max(bottom, self.y)
        self.y = bottom + 6

    def rule(self, colour: str = _LINE) -> None:
        self.boxes.append(((_MARGIN, self.y + 2, _RIGHT, self.y + 3), colour))
        self.y += 11

    def pixels(self) -> np.ndarray:
        image = Image.new("RGB", (_WIDTH, max(_HEIGHT, self.y + _MARGIN)), "white")
        canvas = ImageDraw.Draw(image)
        for box, colour in self.boxes:
            canvas.rectangle(box, colour)
        for place, line, font, colour in self.lines:
            canvas.text(place, line, colour, font)
        return np.asarray(image)


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONTS / ("DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"), size)


def _wrapped(text: str, font: ImageFont.FreeTypeFont, width: int) -> Iterator[str]:
    """Lines that fit the width. Only a word that is longer than a line is broken."""
    line = ""
    for word in text.split():
        for piece in [f" {word}"] if font.getlength(word) <= width else f" {word}":
            if font.getlength((line + piece).strip()) > width:
                yield line.strip()
                line = ""
            line += piece
    if line:
        yield line.strip()
