"""The site's commissioning record: a TOML file, or a folder of them, that `mr2ct sign` and physicists add to."""

import json
import tomllib
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from mr2ct.core.atomic_files import replace_text
from mr2ct.core.errors import InputError, LimitError, describe
from mr2ct.core.strict_model import StrictModel
from mr2ct.qa.acquisition_range import AcquisitionRange
from mr2ct.qa.provenance import BeamType, Provenance

MAX_RECORD_BYTES = 2**20

_Text = Annotated[str, Field(min_length=1)]
# What an entry and a CT's provenance must agree on, each with its name for people.
_MATCHED = {
    "model_sha256": "model hash",
    "precision": "precision",
    "tiling": "tiling",
    "scanner": "scanner",
    "protocol": "protocol",
}


class Commissioned(StrictModel):
    """What a physicist has signed for. Release 0.1.0 wrote no tiling, beam types or acquisition."""

    model_sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")]
    precision: Literal["fp32", "fp16", "int8"]
    tiling: _Text | None = None
    scanner: _Text
    protocol: _Text
    beam_types: tuple[BeamType, ...] = ()
    validated_with: Literal["mr2ct cohort", "the site's own tools"] | None = None
    by: str | None = None
    on: date | None = None
    note: str | None = None
    acquisition: AcquisitionRange | None = None

    @classmethod
    def of(cls, conversions: Sequence[Provenance], **signed: Any) -> "Commissioned":
        """The entry that covers these conversions. `signed` gives the fields that they do not: beam types, by, on."""
        first = conversions[0]
        if not all(each.scanner and each.protocol for each in conversions):
            raise InputError("An MR does not name its scanner and protocol, as DICOM from a scanner does.")
        scans = [(each.parameters, each.source_grid) for each in conversions if each.parameters and each.source_grid]
        if len(scans) < len(conversions):
            raise InputError(
                "A CT was made by an earlier release, which kept no acquisition parameters. Convert again."
            )
        for name, label in _MATCHED.items():
            if not all(same_name(getattr(each, name), getattr(first, name)) for each in conversions):
                raise InputError(f"The CTs differ in {label}. Commission each {label} by itself.")
        return cls(**first.model_dump(include=set(_MATCHED)), acquisition=AcquisitionRange.of(scans), **signed)

    @property
    def is_complete(self) -> bool:
        """Whether it says enough to show that a CT fits it."""
        return bool(self.tiling and self.beam_types and self.acquisition)

    def differences(self, conversion: Provenance) -> list[str]:
        """A phrase for each way in which a conversion departs from what this entry states."""
        phrases = []
        for name, label in _MATCHED.items():
            signed, used = getattr(self, name), getattr(conversion, name)
            if signed and not same_name(signed, used or ""):
                shown = 12 if name == "model_sha256" else None
                phrases.append(f'{label} is "{used[:shown]}" (commissioned: "{signed[:shown]}")')
        if self.acquisition and conversion.parameters and conversion.source_grid:
            phrases += self.acquisition.departures(conversion.parameters, conversion.source_grid)
        return phrases


class Vouched(StrictModel):
    """A scanner whose distortion the site has measured, though its tags do not say "corrected in 3D"."""

    scanner: _Text
    distortion_mm: Annotated[float, Field(ge=0)] | None = None
    """The largest that was measured, over the volume that patients take up."""
    by: str | None = None
    on: date | None = None
    expires: date | None = None
    note: str | None = None


class SiteRecord(StrictModel):
    """Every entry of the record."""

    commissioned: tuple[Commissioned, ...] = ()
    vouched: tuple[Vouched, ...] = ()

    def vouches_for(self, scanner: str) -> Vouched | None:
        """The latest entry that vouches for this scanner. Of two of one day, the later in the record."""
        entries = [entry for entry in reversed(self.vouched) if same_name(entry.scanner, scanner)]
        return max(entries, key=lambda entry: entry.on or date.min, default=None)


def same_name(first: str, second: str) -> bool:
    """Whether two names agree but for case, spacing and the way that accents are composed."""
    words = [unicodedata.normalize("NFKC", name).casefold().split() for name in (first, second)]
    return words[0] == words[1]


def read_record(path: Path | None) -> SiteRecord:
    """Reads a record's file, or all the TOML files of its folder. With no path, the record is empty."""
    if path is None:
        return SiteRecord()
    files = sorted(path.glob("[!.]*.[tT][oO][mM][lL]")) if path.is_dir() else [path]
    records = [_parse(_text(file), file) for file in files]
    return SiteRecord(
        commissioned=tuple(entry for record in records for entry in record.commissioned),
        vouched=tuple(entry for record in records for entry in record.vouched),
    )


def add_to_record(path: Path, entries: Iterable[Commissioned]) -> None:
    """Creates the file or adds to its end, so that what a person wrote there stays. No entry is written twice."""
    text = _text(path) if path.exists() else ""
    for entry in entries:
        if entry not in _parse(text, path).commissioned:
            text = f"{text.rstrip()}\n\n{_as_toml(entry)}".lstrip()
    _parse(text, path)
    replace_text(path.resolve(), text)


def _text(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_RECORD_BYTES:
            raise LimitError(f"The commissioning record {file.name} is over {MAX_RECORD_BYTES // 2**20} MiB.")
        return file.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"The commissioning record {file.name} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The commissioning record {file.name} is not UTF-8 text. Save it as UTF-8.") from None


def _parse(text: str, file: Path) -> SiteRecord:
    try:
        return SiteRecord.model_validate(tomllib.loads(text))
    except ValidationError as error:
        raise InputError(f"The commissioning record {file.name} is wrong. {describe(error)}.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"The commissioning record {file.name} is not valid TOML: {error}.") from None


def _as_toml(entry: Commissioned) -> str:
    """One line for each value. tomli-w would spread each range over four, and cannot add to a table array."""
    fields = entry.model_dump(exclude_none=True)
    fields |= {f"acquisition.{name}": value for name, value in fields.pop("acquisition", {}).items()}
    return "[[commissioned]]\n" + "".join(f"{name} = {_toml_value(value)}\n" for name, value in fields.items())


def _toml_value(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's, but for the delete character."""
    if isinstance(value, date):
        return value.isoformat()
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
