"""Calls a destination: C-STORE to send a result's files, and C-ECHO to try it."""

import socket
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from pydicom import dcmread
from pydicom.uid import UID, CTImageStorage, EnhancedSRStorage, RTStructureSetStorage, SecondaryCaptureImageStorage
from pynetdicom import Association, evt
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from mr2ct.io.dicom.read.transfer import DUPLICATE_INSTANCE, UNCOMPRESSED
from mr2ct_service.dicom_node.connection import BoundedReader, new_entity
from mr2ct_service.dicom_node.tls import client_context
from mr2ct_service.settings import ServiceSettings
from mr2ct_workers.routing.deliveries import DeliveryError, FileRefusedError
from mr2ct_workers.routing.routes import Destination, Route

_IDLE_S = 60
_MAX_ANSWERS_BYTES = 16 * 2**20
# With the key by which a destination asks for each.
_OPTIONAL_CLASSES = {
    RTStructureSetStorage: "outline",
    EnhancedSRStorage: "checks",
    SecondaryCaptureImageStorage: "report",
}


@contextmanager
def connect(
    settings: ServiceSettings, route: Route, destination: Destination
) -> Iterator[Callable[[Path | bytes], None]]:
    """Opens an association, and yields a function that stores one file. Both raise `DeliveryError`."""
    with _associated(settings, route, destination, _storage_classes(destination)) as association:

        def store(file: Path | bytes) -> None:
            instance = file if isinstance(file, Path) else dcmread(BytesIO(file))
            try:
                status = association.send_c_store(instance).get("Status")
            except (OSError, RuntimeError, ValueError) as error:  # raised before anything is sent
                raise FileRefusedError("The connection broke off.") from error
            if status is None:
                raise DeliveryError("It stopped answering.")
            if status != DUPLICATE_INSTANCE and code_to_category(status) not in (STATUS_SUCCESS, STATUS_WARNING):
                raise FileRefusedError(f"It refused a file with status {status:04X}H.")

        yield store


def echo(settings: ServiceSettings, route: Route, destination: Destination) -> None:
    """Raises `DeliveryError` unless the destination answers C-ECHO and would take what the route sends."""
    with _associated(settings, route, destination, [*_storage_classes(destination), Verification]) as association:
        if association.send_c_echo().get("Status") != 0:
            raise DeliveryError("It does not answer C-ECHO.")


def _storage_classes(destination: Destination) -> Sequence[UID]:
    return [CTImageStorage, *(sop_class for sop_class, key in _OPTIONAL_CLASSES.items() if getattr(destination, key))]


@contextmanager
def _associated(
    settings: ServiceSettings, route: Route, destination: Destination, classes: Sequence[UID]
) -> Iterator[Association]:
    entity = new_entity(str(route.ae_title), _IDLE_S)
    for sop_class in classes:
        for syntax in UNCOMPRESSED:
            entity.add_requested_context(sop_class, syntax)
    tls = (client_context(settings), destination.certificate_name or destination.host) if destination.tls else None
    try:
        association = entity.associate(
            destination.host,
            destination.port,
            ae_title=destination.ae_title,
            tls_args=tls,
            evt_handlers=[(evt.EVT_CONN_OPEN, lambda event: BoundedReader(event, _MAX_ANSWERS_BYTES, _IDLE_S))],
        )
    except (OSError, ValueError) as error:
        raise DeliveryError("Its host name is unknown.") from error
    if association.is_rejected:
        raise DeliveryError(f"It rejected the association. Check its AE title, and that it knows {route.ae_title}.")
    if not (association.is_established or association.rejected_contexts):
        raise DeliveryError(_tls_fault(destination, *tls) if tls else "It cannot be reached.")
    _keep_answers_from_reactor(association)
    try:
        accepted = {context.abstract_syntax for context in association.accepted_contexts}
        if missing := [sop_class for sop_class in classes if sop_class not in accepted]:
            key = _OPTIONAL_CLASSES.get(missing[0])
            advice = f" Set `{key} = false` to send the CT without that." if key else ""
            raise DeliveryError(f"It does not take {missing[0].name}.{advice}")
        yield association
    finally:
        association.release()


def _tls_fault(destination: Destination, context: ssl.SSLContext, name: str) -> str:
    """Why the connection failed. pynetdicom keeps the cause to itself, so the handshake is tried again."""
    try:
        connection = socket.create_connection((destination.host, destination.port), timeout=10)
    except OSError:
        return "It cannot be reached."
    try:
        context.wrap_socket(connection, server_hostname=name).close()
    except ssl.SSLCertVerificationError as error:
        return (
            f"Its certificate is refused: {error.verify_message.rstrip('.')}. "
            "Check MR2CT_DICOM_TLS_TRUSTED and the destination's `certificate_name`."
        )
    except OSError:
        pass
    return "It ended the TLS connection. Check that this port speaks TLS, and that it trusts mr2ct's certificate."


def _keep_answers_from_reactor(association: Association) -> None:
    """pynetdicom's reactor polls the queue that `send_c_store` waits on, and on a busy host it can take the answer.

    A destination sends no requests, so the reactor has nothing to find there.
    """
    receive = association.dimse.get_msg
    association.dimse.get_msg = lambda block=False: receive(True) if block else (None, None)  # type: ignore[method-assign]
