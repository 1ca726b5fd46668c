"""Bearer keys: the operator's own, and named ones. A named key is shown once and kept only as a hash."""

import hashlib
import os
import re
import secrets
import time
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from mr2ct.core.errors import UsageError
from mr2ct_service.settings import ServiceSettings
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.storage import locked
from mr2ct_workers.store.tables import ApiKey, AuditEntry

OPERATOR = "operator"
_RESERVED_NAMES = (OPERATOR, "retention")


class Role(StrEnum):
    """What a key may do. An approver may do all that a submitter may."""

    SUBMITTER = "submitter"
    APPROVER = "approver"


@dataclass(frozen=True)
class Caller:
    """Whose key a request came with."""

    name: str
    role: Role


def key_file(settings: ServiceSettings) -> Path:
    """Where the operator's key is kept, if it is not set."""
    return settings.data_dir / "api-key"


def operator_key(settings: ServiceSettings) -> str:
    """MR2CT_API_KEY, or else the key that is made at first start."""
    if settings.api_key:
        key = settings.api_key.get_secret_value().strip()
    else:
        path = key_file(settings)
        with locked(settings.data_dir):
            if not path.exists() or not path.stat().st_size:
                with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                    file.write(_new_key() + "\n")
            key = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if not re.fullmatch(r"[ -~]+", key):
        raise UsageError("The API key must be one line of ASCII letters, digits and punctuation.")
    return key


def find_caller(store: JobStore, key: str) -> Caller | None:
    """The owner of a named key that works."""
    with store.database.read() as session:
        row = session.scalar(select(ApiKey).filter_by(sha256=_sha256(key), revoked_at=None, suspended_at=None))
    return Caller(row.name, Role(row.role)) if row else None


def add_key(store: JobStore, name: str, role: Role) -> str:
    """Makes a named key and returns it, this once."""
    if not re.fullmatch(r"\w[\w.@ -]{0,63}", name):
        raise UsageError("A key's name has up to 64 letters, digits, spaces and . @ - _")
    key = _new_key()
    with store.database.write() as session:
        if name in _RESERVED_NAMES or session.get(ApiKey, name) is not None:
            raise UsageError("That name is taken. Names are never reused, so that the audit record stays unambiguous.")
        session.add(ApiKey(name=name, role=role, sha256=_sha256(key)))
        session.add(AuditEntry(actor=OPERATOR, action="add-key", detail={"name": name, "role": role}))
    return key


def revoke_key(store: JobStore, name: str) -> None:
    """Stops a key from working, for good."""
    with store.database.write() as session:
        row = _named_key(session, name)
        if row.revoked_at is None:
            row.revoked_at = time.time()
            session.add(AuditEntry(actor=OPERATOR, action="revoke-key", detail={"name": name}))


def resume_key(store: JobStore, name: str) -> None:
    """Lets a key work again that a restore has suspended."""
    with store.database.write() as session:
        row = _named_key(session, name)
        if row.revoked_at:
            raise UsageError("That key was revoked, which cannot be undone. Add a new one.")
        if row.suspended_at:
            row.suspended_at = None
            session.add(AuditEntry(actor=OPERATOR, action="resume-key", detail={"name": name}))


def list_keys(store: JobStore) -> list[ApiKey]:
    """All named keys, by name."""
    with store.database.read() as session:
        return list(session.scalars(select(ApiKey).order_by(ApiKey.name)))


def _named_key(session: Session, name: str) -> ApiKey:
    row = session.get(ApiKey, name, with_for_update=True)
    if row is None:
        raise UsageError("There is no key of that name. `mr2ct keys list` shows them.")
    return row


def _new_key() -> str:
    return "mr2ct_" + secrets.token_urlsafe(32)


def _sha256(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
