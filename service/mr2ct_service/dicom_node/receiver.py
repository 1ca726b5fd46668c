"""The C-STORE receiver. It stores what known callers send, byte for byte, and answers once that is on disk."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from pydicom import Dataset
from pynetdicom import AE, AllStoragePresentationContexts, Association, build_context, evt
from pynetdicom.pdu_primitives import A_ASSOCIATE, A_RELEASE
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from mr2ct.core.errors import InputError, LimitError, Mr2ctError, UsageError
from mr2ct.io.dicom.read.transfer import (
    CANNOT_UNDERSTAND,
    OUT_OF_RESOURCES,
    SUCCESS,
    identify,
    readable_syntaxes,
    store_status,
)
from mr2ct_service.dicom_node.connection import MAX_PDU_BYTES, BoundedReader, new_entity
from mr2ct_service.dicom_node.tls import server_context
from mr2ct_service.gateway import Gateway
from mr2ct_workers.errors import DISK_FULL
from mr2ct_workers.jobs.submission import JobRequest, admit, staging
from mr2ct_workers.routing.inbox import Origin, Transfer
from mr2ct_workers.store.tables import Job

log = logging.getLogger(__name__)

MAX_ASSOCIATIONS = 16
MAX_INSTANCE_BYTES = 2**30
_SERVED_CLASSES = {Verification, *(context.abstract_syntax for context in AllStoragePresentationContexts)}
_CALLING_TITLE_UNKNOWN, _CALLED_TITLE_UNKNOWN = 3, 7


class Receiver:
    """The storage SCP of all routes."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._syntaxes = readable_syntaxes()
        self._transfers: dict[Association, Transfer] = {}

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Listens on the plain port, the TLS port or both, as the routes need, for the length of the block."""
        settings = self._gateway.settings
        entity = new_entity("MR2CT", settings.upload_idle_s)
        entity.maximum_associations = MAX_ASSOCIATIONS
        entity.acse_timeout = 10
        entity.add_supported_context(Verification)
        try:
            for tls in (False, True):
                if titles := [title for title, one in self._gateway.routes.items() if one.callers and one.tls == tls]:
                    self._listen(entity, tls, titles)
            yield
        finally:
            entity.shutdown()

    def _listen(self, entity: AE, tls: bool, titles: list[str]) -> None:
        settings = self._gateway.settings
        port = settings.dicom_tls_port if tls else settings.dicom_port
        context = server_context(settings) if tls else None
        handlers = [(evt.EVT_CONN_OPEN, self._on_connection, [tls])]
        try:
            entity.start_server((settings.dicom_host, port), block=False, ssl_context=context, evt_handlers=handlers)  # type: ignore[arg-type]
        except OSError as error:
            raise UsageError(
                f"Cannot listen for DICOM on {settings.dicom_host} port {port}; "
                f"set MR2CT_DICOM_HOST or MR2CT_DICOM_{'TLS_' if tls else ''}PORT. ({error})"
            ) from error
        print(f"DICOM{' over TLS' if tls else ''} is at {settings.dicom_host} port {port} as {', '.join(titles)}")

    def keep_series_open(self) -> None:
        """Keeps each series from counting as quiet while an association that brought some of it is open."""
        for association, transfer in list(self._transfers.items()):
            if association.is_alive():
                transfer.keep_open(longest_s=3 * self._gateway.settings.upload_idle_s)  # past any stall
            else:
                del self._transfers[association]

    def _on_connection(self, event: evt.Event, tls: bool) -> None:
        reader = BoundedReader(event, MAX_PDU_BYTES, self._gateway.settings.upload_idle_s)
        event.assoc.network_timeout_response = "A-RELEASE"
        event.assoc.bind(evt.EVT_REQUESTED, self._on_request, [reader, tls])

    def _on_request(self, event: evt.Event, reader: BoundedReader, tls: bool) -> None:
        association = event.assoc
        request = cast(A_ASSOCIATE, association.requestor.primitive)
        route = self._gateway.routes.get(request.called_ae_title)
        if route and route.tls and not tls:
            route = None
        if route is None or not route.knows(request.calling_ae_title, association.requestor.address):
            fields = {"calling": request.calling_ae_title, "called": request.called_ae_title}
            log.warning("an unknown caller was rejected", extra={**fields, "address": association.requestor.address})
            association.acse.send_reject(1, 1, _CALLING_TITLE_UNKNOWN if route else _CALLED_TITLE_UNKNOWN)
            association.kill()
            return
        # Only now are storage classes offered, so a fault above cannot let anyone store.
        asked = {context.abstract_syntax for context in request.presentation_context_definition_list}
        contexts = [build_context(str(sop_class), [*self._syntaxes]) for sop_class in asked & _SERVED_CLASSES]
        association.acceptor.supported_contexts = contexts
        reception = _Reception(
            self._gateway, Origin(route=route, submitted_by=f"dicom:{request.calling_ae_title}"), reader
        )
        self._transfers[association] = reception.transfer
        association.bind(evt.EVT_C_STORE, reception.on_instance)
        association.bind(evt.EVT_ACSE_RECV, reception.on_release)


class _Reception:
    """One accepted association."""

    def __init__(self, gateway: Gateway, origin: Origin, reader: BoundedReader) -> None:
        self._gateway = gateway
        self._origin = origin
        self._reader = reader
        self.transfer = Transfer(gateway.store, origin, gateway.settings.max_upload_bytes)
        self._allow_one_instance()

    def on_instance(self, event: evt.Event) -> int | Dataset:
        self._allow_one_instance()
        try:
            with staging(self._gateway.store) as upload:
                self._store(event.encoded_dataset(), upload.input / "instance")
        except Exception as error:
            self.transfer.lost_an_instance = True
            log.warning("an instance was refused", extra={"actor": self._origin.submitted_by}, exc_info=error)
            unreadable = isinstance(error, InputError) and not isinstance(error, LimitError)
            comment = str(error) if isinstance(error, Mr2ctError) else "The server cannot store it now."
            return store_status(CANNOT_UNDERSTAND if unreadable else OUT_OF_RESOURCES, comment)
        return SUCCESS

    def on_release(self, event: evt.Event) -> None:
        """Ends the transfer in good order, before the sender is told that the association is released."""
        if isinstance(event.primitive, A_RELEASE):  # type: ignore[attr-defined]
            self.transfer.finish()

    def _allow_one_instance(self) -> None:
        limit_bytes = min(MAX_INSTANCE_BYTES, self._gateway.settings.max_upload_bytes)
        self._reader.allowance_bytes = limit_bytes + MAX_PDU_BYTES

    def _store(self, encoded: bytes, path: Path) -> None:
        gateway = self._gateway
        if gateway.store.storage.free_bytes() < len(encoded) + gateway.settings.min_free_bytes:
            raise LimitError(DISK_FULL)
        path.write_bytes(encoded)
        identity = identify(path)
        series = self.transfer.series_of(identity)
        if not series.path.exists():
            admit(gateway.store, JobRequest(self._origin.route.model, self._origin.submitted_by), Job)
            gateway.submission_rate.count(self._origin.submitted_by)
        self.transfer.add(series, [(path, identity)])
