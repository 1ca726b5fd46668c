"""The service's part of `mr2ct doctor`. It tries the settings as they are, and changes nothing that is stored."""

import shutil
import ssl
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from kombu.exceptions import KombuError
from redis import RedisError
from sqlalchemy.exc import SQLAlchemyError

from mr2ct.core.atomic_files import flush
from mr2ct.core.diagnosis import Diagnosis
from mr2ct.core.errors import Mr2ctError
from mr2ct_service.dicom_node.sender import echo
from mr2ct_service.dicom_node.tls import server_context
from mr2ct_service.settings import ServiceSettings
from mr2ct_workers.jobs.broker import celery_app
from mr2ct_workers.routing.routes import Destination, Route, read_routes
from mr2ct_workers.store.database import Database
from mr2ct_workers.store.storage import locked

_ROOM_FOR_A_JOB_BYTES = 2**29


def diagnose_service() -> Iterator[Diagnosis]:
    """Tries the storage, the database, the broker, the routes file, the TLS files and each destination."""
    try:
        settings = ServiceSettings()
    except Mr2ctError as error:
        yield Diagnosis("Service settings", False, str(error), "Correct the setting.")
        return
    routes: dict[str, Route] = {}

    def try_routes() -> str:
        routes.update(read_routes(settings.routes))
        return f"The routes are {', '.join(routes)}." if routes else "None is set, so the DICOM receiver is off."

    yield _tried("Storage", partial(_try_storage, settings), "Set MR2CT_DATA_DIR to a writable disk with room.")
    yield _tried("Database", partial(_try_database, settings), "Check MR2CT_DATABASE_URL, and that its server runs.")
    yield _tried("Broker", partial(_try_broker, settings), "Check MR2CT_BROKER_URL, and that Redis runs.")
    yield _tried("Routes file", try_routes, "Correct the file that MR2CT_ROUTES names.")
    if settings.tls_certificate or settings.tls_key:
        advice = "MR2CT_TLS_CERTIFICATE and MR2CT_TLS_KEY must be a matching pair of PEM files, with no passphrase."
        yield _tried("HTTPS files", partial(_try_https, settings), advice)
    if settings.dicom_tls_certificate or any(route.uses_tls for route in routes.values()):
        yield _tried("DICOM TLS files", partial(_try_dicom_tls, settings), "Correct the MR2CT_DICOM_TLS_ settings.")
    for title, route in routes.items():
        for destination in route.send_to:
            trial = partial(_try_destination, settings, route, destination)
            yield _tried(f"Destination {destination} of {title}", trial, "Check it, and `send_to` in the routes file.")


def _tried(subject: str, trial: Callable[[], str], advice: str) -> Diagnosis:
    try:
        return Diagnosis(subject, True, trial())
    except (Mr2ctError, OSError, KombuError, RedisError, SQLAlchemyError) as error:
        return Diagnosis(subject, False, str(getattr(error, "orig", error)).splitlines()[0], advice)


def _try_storage(settings: ServiceSettings) -> str:
    data_dir = settings.data_dir.resolve()
    existing = next(folder for folder in (data_dir, *data_dir.parents) if folder.exists())
    with tempfile.TemporaryDirectory(dir=existing) as scratch, locked(Path(scratch)):
        flush(Path(scratch))
    free_bytes = shutil.disk_usage(existing).free
    if free_bytes < settings.min_free_bytes + _ROOM_FOR_A_JOB_BYTES:
        raise Mr2ctError(f"{data_dir} has only {free_bytes // 2**20} MiB free.")
    return f"{data_dir} can be written and locked, and has {free_bytes / 2**30:.0f} GiB free."


def _try_database(settings: ServiceSettings) -> str:
    database = Database(settings)
    if database.is_sqlite and not Path(str(database.engine.url.database)).exists():
        return "SQLite; it is made at the first start."
    try:
        return f"{'SQLite' if database.is_sqlite else 'PostgreSQL'} answers; {database.describe_schema()}."
    finally:
        database.close()


def _try_broker(settings: ServiceSettings) -> str:
    if not settings.broker_url or settings.broker_url.get_secret_value().startswith("filesystem://"):
        return "The queue is in the data folder."
    with celery_app(settings).connection_for_write() as connection:
        connection.connect()
    return "Redis answers."


def _try_https(settings: ServiceSettings) -> str:
    if not settings.tls_certificate:
        raise Mr2ctError("There is a key but no certificate.")
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_certificate, settings.tls_key, password="")
    return "The certificate and its key match."


def _try_dicom_tls(settings: ServiceSettings) -> str:
    trusted = server_context(settings).cert_store_stats()["x509"]
    return f"The certificate and its key match. Trusted certificates: {trusted}."


def _try_destination(settings: ServiceSettings, route: Route, destination: Destination) -> str:
    echo(settings, route, destination)
    return f"It answers C-ECHO{' over TLS' if destination.tls else ''}, and takes what the route sends."
