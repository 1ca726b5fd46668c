"""DICOMweb's way out: WADO-RS of cleared CTs and their outlines."""

import io
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import select

from mr2ct.result.files import RTSTRUCT_FILE
from mr2ct_service.api.access import AnyCaller, TheGateway
from mr2ct_service.api.dicomweb_store import TheRoute, Uid
from mr2ct_service.api.problems import problems
from mr2ct_workers.errors import ConflictError, NotFoundError
from mr2ct_workers.jobs.clearance import DamagedResultError, Outgoing, may_leave
from mr2ct_workers.jobs.labels import read_label
from mr2ct_workers.jobs.same_series import same_patient
from mr2ct_workers.store.tables import Job

router = APIRouter(prefix="/dicom-web/{name}", tags=["DICOMweb"], responses=problems(401, 403, 404, 422, 503))

_EXPLICIT_LITTLE_ENDIAN = "1.2.840.10008.1.2.1"
_PART_TYPE = f"application/dicom; transfer-syntax={_EXPLICIT_LITTLE_ENDIAN}"
_WADO: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "The instances", "content": {"multipart/related": {}}}, **problems(406, 409)},
}


class _Retrieval:
    def __init__(
        self, gateway: TheGateway, caller: AnyCaller, route: TheRoute, study: Uid, accept: Annotated[str, Header()] = ""
    ) -> None:
        self._store = gateway.store
        self._caller = caller
        self._route = route
        self._study = study
        syntaxes = set(re.findall(r'transfer-syntax="?([*\d.]+)', accept))
        if accept and not re.search(r"\*/\*|multipart/(related|\*)", accept, re.IGNORECASE):
            raise HTTPException(406, 'Accept multipart/related; type="application/dicom".')
        if syntaxes and not syntaxes & {"*", _EXPLICIT_LITTLE_ENDIAN}:
            raise HTTPException(406, "The instances are given in explicit little endian. Ask for transfer-syntax=*.")

    def answer(self, series: str | None = None, instance: str | None = None) -> Response:
        if series is None:
            self._require_one_patient()
        parts = [(ct, path) for ct in self._cleared(series) for path in self._files(ct, series, instance)]
        if not parts:
            raise NotFoundError("There is no such instance.")
        boundary = secrets.token_hex(16)
        media_type = f'multipart/related; type="application/dicom"; boundary={boundary}'
        return StreamingResponse(_multipart(parts, boundary), media_type=media_type)

    def _require_one_patient(self) -> None:
        """A CT's series UID is mr2ct's own, but two patients' MRs can share a study UID, as after a corrected ID."""
        query = select(Job).where(Job.study_uid == self._study, Job.series_uid.is_not(None))
        with self._store.database.read() as session:
            jobs = [job for job in session.scalars(query.order_by(Job.number)) if not job.withdrawn]
        labels = [read_label(self._store.storage.job(job.id)) for job in jobs]
        for job, label in zip(jobs[1:], labels[1:], strict=True):
            if not same_patient(labels[0], label, by_name_too=True):
                raise ConflictError(
                    f"Jobs {jobs[0].id} and {job.id} have this study UID, but different patients. "
                    "Reject or erase the wrong one, or retrieve the CT by its series UID."
                )

    def _cleared(self, series: str | None) -> list[Outgoing]:
        query = select(Job).filter_by(study_uid=self._study, model=self._route.model, erased_at=None)
        with self._store.database.read() as session:
            jobs = session.scalars(query.where(Job.series_uid.is_not(None)).order_by(Job.number)).all()
        cleared = []
        refusal: Exception = NotFoundError("This model has made no such synthetic CT.")
        for job in jobs:
            if series in (None, job.series_uid) or self._is_outline(job, series):
                try:
                    with may_leave(self._store, job.id, unattended=True) as outgoing:
                        cleared.append(outgoing)
                except DamagedResultError:
                    raise
                except ConflictError as error:
                    refusal = error
        if not cleared:
            raise refusal
        return cleared

    def _is_outline(self, job: Job, series: str | None) -> bool:
        from mr2ct.io.dicom.read.transfer import identify

        path = self._store.storage.job(job.id).result / RTSTRUCT_FILE
        return path.exists() and identify(path).series_uid == series

    def _files(self, ct: Outgoing, series: str | None, instance: str | None) -> list[Path]:
        from mr2ct.io.dicom.read.transfer import identify

        files = list(ct.ct) if series in (None, ct.job.series_uid) else []
        files += [path for path in ct.companions.values() if series in (None, identify(path).series_uid)]
        if instance:
            files = [path for path in files if identify(path).sop_instance_uid == instance]
        if files:
            detail = {"file": "WADO-RS", "files": len(files), "ct_sha256": ct.job.ct_sha256}
            self._store.audit(self._caller.name, "download", ct.job.id, **detail)
        return files


Retrieval = Annotated[_Retrieval, Depends()]


@router.get("/studies/{study}", **_WADO)
def retrieve_study(retrieval: Retrieval) -> Response:
    """WADO-RS: each of the study's synthetic CTs that passed or was approved, with its outline. Never the MR."""
    return retrieval.answer()


@router.get("/studies/{study}/series/{series}", **_WADO)
def retrieve_series(retrieval: Retrieval, series: Uid) -> Response:
    """WADO-RS: one synthetic CT, or one outline."""
    return retrieval.answer(series)


@router.get("/studies/{study}/series/{series}/instances/{instance}", **_WADO)
def retrieve_instance(retrieval: Retrieval, series: Uid, instance: Uid) -> Response:
    """WADO-RS: one slice, or one outline."""
    return retrieval.answer(series, instance)


def _multipart(parts: list[tuple[Outgoing, Path]], boundary: str) -> Iterator[bytes]:
    """The answer's body. If a CT is withdrawn meanwhile, it breaks off without its closing boundary."""
    for outgoing, path in parts:
        outgoing.confirm()
        content = in_explicit_vr(path)
        head = f"--{boundary}\r\nContent-Type: {_PART_TYPE}\r\nContent-Length: {len(content)}\r\n\r\n"
        yield b"".join([head.encode(), content, b"\r\n"])
    yield f"--{boundary}--\r\n".encode()


def in_explicit_vr(path: Path) -> bytes:
    """A DICOM file's bytes in explicit little endian, since PS3.18 8.7.3 forbids implicit VR.

    A contour of over 64 kB, which no DS element can hold in explicit VR, becomes UN (PS3.5 6.2.2).
    """
    from pydicom import DataElement, dcmread
    from pydicom.filereader import read_file_meta_info
    from pydicom.uid import ExplicitVRLittleEndian

    if read_file_meta_info(path).TransferSyntaxUID == ExplicitVRLittleEndian:
        return path.read_bytes()
    dataset = dcmread(path)
    for structure in dataset.get("ROIContourSequence", []):
        for contour in structure.get("ContourSequence", []):  # as text, since parsing each number takes seconds
            text = contour.get_item("ContourData").value.decode("ascii")
            contour["ContourData"] = DataElement("ContourData", "DS", text, already_converted=True)
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    explicit = io.BytesIO()
    dataset.save_as(explicit)
    return explicit.getvalue()
