"""A measure's name ends in its unit, if it has one."""

from typing import NamedTuple


class Unit(NamedTuple):
    """A unit as people read it, and its code in UCUM."""

    text: str
    ucum: str


_UNITS = {
    "mm": Unit("mm", "mm"),
    "cm2": Unit("cm²", "cm2"),
    "ml": Unit("ml", "mL"),
    "deg": Unit("°", "deg"),
    "hu": Unit("HU", "[hnsf'U]"),
    "t": Unit("T", "T"),
    "years": Unit("years", "a"),
    "percent": Unit("%", "%"),
}


def words_and_unit(measure: str) -> tuple[str, Unit]:
    """For `cut_area_cm2`: "cut area", and square centimetres."""
    words, _, ending = measure.replace("_", " ").rpartition(" ")
    return (words, _UNITS[ending]) if ending in _UNITS else (measure.replace("_", " "), Unit("", "1"))
