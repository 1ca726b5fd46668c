"""Sends a result's files to one destination by C-STORE."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from pynetdicom import Association, evt
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from mr2ct.io.dicom.read.transfer import DUPLICATE_INSTANCE, UNCOMPRESSED, WRITTEN_CLASSES
from mr2ct_service.dicom_node.connection import BoundedReader, new_entity
from mr2ct_workers.routing.deliveries import DeliveryError
from mr2ct_workers.routing.routes import Destination, Route

_IDLE_S = 60
_MAX_ANSWERS_BYTES = 16 * 2**20


def send(route: Route, destination: Destination, files: Sequence[Path], before_first: Callable[[], None]) -> None:
    association = _associate(route, destination)
    _keep_answers_from_reactor(association)
    try:
        before_first()
        for number, path in enumerate(files, 1):
            status = association.send_c_store(path, msg_id=number % 2**16).get("Status")
            if status is None:
                raise DeliveryError(f"It did not answer file {number} of {len(files)}.")
            if status != DUPLICATE_INSTANCE and code_to_category(status) not in (STATUS_SUCCESS, STATUS_WARNING):
                raise DeliveryError(f"It refused file {number} of {len(files)} with status {status:04X}H.")
    except (OSError, RuntimeError, ValueError) as error:
        raise DeliveryError(f"The transfer broke off ({type(error).__name__}).") from error
    finally:
        association.release()


def _keep_answers_from_reactor(association: Association) -> None:
    """pynetdicom's reactor polls the queue that `send_c_store` waits on, and on a busy host it can take the answer.

    A destination sends no requests, so the reactor has nothing to find there.
    """
    receive = association.dimse.get_msg
    association.dimse.get_msg = lambda block=False: receive(True) if block else (None, None)  # type: ignore[method-assign]


def _associate(route: Route, destination: Destination) -> Association:
    entity = new_entity(str(route.ae_title), _IDLE_S)
    classes = WRITTEN_CLASSES if destination.outline else WRITTEN_CLASSES[:1]
    for sop_class in classes:
        for syntax in UNCOMPRESSED:
            entity.add_requested_context(sop_class, syntax)
    bound = partial(BoundedReader, allowance_bytes=_MAX_ANSWERS_BYTES, idle_s=_IDLE_S)
    try:
        association = entity.associate(
            destination.host,
            destination.port,
            ae_title=destination.ae_title,
            evt_handlers=[(evt.EVT_CONN_OPEN, lambda event: bound(event))],
        )
    except (OSError, ValueError) as error:
        raise DeliveryError("Its host name is unknown.") from error
    if association.is_rejected:
        raise DeliveryError(f"It rejected the association. Check its AE title, and that it knows {route.ae_title}.")
    accepted = {context.abstract_syntax for context in association.accepted_contexts}
    if not (association.is_established or association.rejected_contexts):
        raise DeliveryError("It cannot be reached.")
    if missing := [sop_class for sop_class in classes if sop_class not in accepted]:
        association.release()
        advice = "" if missing[0] == classes[0] else " Set `outline = false` to send the CT alone."
        raise DeliveryError(f"It does not take {missing[0].name}.{advice}")
    return association
