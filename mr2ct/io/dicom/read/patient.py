"""Who the patient is, by the tags of any DICOM object."""

import re
from dataclasses import dataclass
from datetime import date

from pydicom import Dataset

from mr2ct.io.dicom.read.tags import Tags

_UNITS_PER_YEAR = {"D": 365.25, "W": 365.25 / 7, "M": 12, "Y": 1}
_OLDEST_YEARS = 110
_ANONYMISERS_BIRTH_DATES = (date(1900, 1, 1), date(1901, 1, 1), date(1970, 1, 1))


@dataclass(frozen=True)
class Patient:
    """A patient and the study at hand. `name` and the dates are for people to read; `dicom_name` is as stored."""

    name: str
    id: str
    birth_date: str
    sex: str
    study_date: str
    series_description: str
    dicom_name: str = ""


def read_patient(header: Dataset) -> Patient:
    """Returns the patient that a header names. What it leaves out is empty."""
    tags = Tags((header,))

    def day(keyword: str) -> str:
        return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", tags.text(keyword))

    def as_stored(keyword: str) -> str:
        return "\\".join(map(str, tags.values(keyword)))

    spellings = (", ".join(filter(None, spelling.split("^"))) for spelling in tags.text("PatientName").split("="))
    return Patient(
        name=" = ".join(filter(None, spellings)),
        id=as_stored("PatientID").strip("\0 "),
        birth_date=day("PatientBirthDate"),
        sex=tags.text("PatientSex"),
        study_date=day("StudyDate"),
        series_description=tags.text("SeriesDescription"),
        dicom_name=as_stored("PatientName"),
    )


def stated_ages_years(header: Dataset) -> list[float]:
    """Returns the age by PatientAge and the age by the birth date, youngest first, as far as the header gives them.

    What anonymisers write is no age: zero, a birth on or after the day of the scan, or a stock birth date.
    """
    tags = Tags((header,))
    ages = (_age_from_age_string(tags.text("PatientAge")), _age_from_dates(tags))
    return sorted(age for age in ages if age is not None and 0 < age <= _OLDEST_YEARS)


def _age_from_age_string(text: str) -> float | None:
    match = re.fullmatch(r"(\d{1,3}) ?([DWMY]?)", text.upper())
    return int(match[1]) / _UNITS_PER_YEAR[match[2] or "Y"] if match else None


def _age_from_dates(tags: Tags) -> float | None:
    born = _date(tags.text("PatientBirthDate"))
    scanned = _date(tags.text("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate"))
    if not born or not scanned or born in _ANONYMISERS_BIRTH_DATES:
        return None
    before_birthday = (scanned.month, scanned.day) < (born.month, born.day)
    whole_years = scanned.year - born.year - int(before_birthday)
    return whole_years or (scanned - born).days / _UNITS_PER_YEAR["D"]


def _date(text: str) -> date | None:
    try:
        return date.fromisoformat(text.replace(".", ""))  # ACR-NEMA wrote 1980.05.01
    except ValueError:
        return None
