"""The site's commissioning record: a TOML file, or a folder of them, that a physicist can write by hand."""

import json
import tomllib
import unicodedata
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from mr2ct.core.atomic_files import replace_text
from mr2ct.core.errors import InputError, LimitError, describe
from mr2ct.core.strict_model import StrictModel
from mr2ct.qa.provenance import Provenance

MAX_RECORD_BYTES = 2**20

_Text = Annotated[str, Field(min_length=1)]


class Commissioned(StrictModel):
    """The first four fields are copied from the provenance in a `qa.json`. The rest are for people."""

    model_sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")]
    precision: Literal["fp32", "fp16", "int8"]
    scanner: _Text
    protocol: _Text
    by: str | None = None
    on: date | None = None
    note: str | None = None

    @classmethod
    def of(
        cls, provenance: Provenance, by: str | None = None, on: date | None = None, note: str | None = None
    ) -> "Commissioned":
        if not (provenance.scanner and provenance.protocol):
            raise InputError("The MR does not name its scanner and protocol, so they cannot be commissioned.")
        copied = provenance.model_dump(include={"model_sha256", "precision", "scanner", "protocol"})
        return cls(**copied, by=by, on=on, note=note)


class Vouched(StrictModel):
    """A scanner whose distortion the site has measured and accepts, though its tags do not say "corrected in 3D"."""

    scanner: _Text
    by: str | None = None
    on: date | None = None
    note: str | None = None


class SiteRecord(StrictModel):
    commissioned: tuple[Commissioned, ...] = ()
    vouched: tuple[Vouched, ...] = ()

    def entry(self, model_sha256: str, precision: str, scanner: str, protocol: str) -> Commissioned | None:
        wanted = _key(model_sha256, precision, scanner, protocol)
        matching = (
            one
            for one in self.commissioned
            if _key(one.model_sha256, one.precision, one.scanner, one.protocol) == wanted
        )
        return next(matching, None)

    def vouches_for(self, scanner: str) -> bool:
        return any(_key(one.scanner) == _key(scanner) for one in self.vouched)


def read_record(path: Path | None) -> SiteRecord:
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
        if not _parse(text, path).entry(entry.model_sha256, entry.precision, entry.scanner, entry.protocol):
            lines = (f"{name} = {_toml(value)}\n" for name, value in entry.model_dump(exclude_none=True).items())
            text = f"{text.rstrip()}\n\n[[commissioned]]\n{''.join(lines)}".lstrip()
    _parse(text, path)
    replace_text(path, text)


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


def _toml(value: str | date) -> str:
    """A JSON string is a TOML string, but for the delete character."""
    if isinstance(value, date):
        return value.isoformat()
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(*texts: str) -> list[list[str]]:
    """Case, spacing and the way that accents are composed do not tell two names apart."""
    return [unicodedata.normalize("NFKC", text).casefold().split() for text in texts]


def site_record(path: Path | None) -> tuple[SiteRecord, str]:
    """A record that cannot be read commissions nothing, and the check then says why."""
    try:
        return read_record(path), ""
    except InputError as error:
        return SiteRecord(), str(error)
