"""What the DICOM doors run beside the HTTP server: the receiver, the closing of quiet series, and the senders."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from mr2ct_service.gateway import Gateway
from mr2ct_workers.routing.closing import close_if_quiet
from mr2ct_workers.routing.deliveries import deliver_due, flag_unrouted
from mr2ct_workers.routing.inbox import OpenSeries, open_series

log = logging.getLogger(__name__)

_INTERVAL_S = 0.2
_PAUSE_AFTER_FAULT_S = 5


@contextmanager
def dicom_doors(gateway: Gateway) -> Iterator[None]:
    """Runs the DICOM doors' background work for the length of the block."""
    settings = gateway.settings
    stopping = threading.Event()
    senders = [route for route in gateway.routes.values() if route.send_to]
    flag_unrouted(gateway.store, [str(route.ae_title) for route in senders])
    chores: list[Callable[[], None]] = []
    with ExitStack() as stack:
        if gateway.routes:  # pynetdicom is slow to import
            from mr2ct_service.dicom_node.receiver import Receiver
            from mr2ct_service.dicom_node.sender import connect
            from mr2ct_service.dicom_node.tls import client_context

            if any(route.uses_tls for route in gateway.routes.values()):
                client_context(settings)  # so that a wrong file stops the start
            if any(route.callers for route in gateway.routes.values()):
                receiver = Receiver(gateway)
                stack.enter_context(receiver.listening())
                chores.append(receiver.keep_series_open)
            chores += [
                partial(deliver_due, gateway.store, route, partial(connect, settings), settings.send_retry_s)
                for route in senders
            ]
        for chore in (*chores, _Closer(gateway).close_quiet_series):
            threading.Thread(target=_repeat, args=(chore, stopping), daemon=True).start()
        stack.callback(stopping.set)
        yield


class _Closer:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._since = time.time()
        self._failed_at: dict[OpenSeries, float] = {}

    def close_quiet_series(self) -> None:
        """Closes each quiet series. One that cannot be closed yet, as when the queue is full, holds up no other."""
        recently = time.monotonic() - _PAUSE_AFTER_FAULT_S
        self._failed_at = {series: at for series, at in self._failed_at.items() if at > recently}
        for series in open_series(self._gateway.store):
            if series in self._failed_at:
                continue
            try:
                close_if_quiet(self._gateway.store, series, self._gateway.settings.quiet_s, self._since)
            except Exception:
                self._failed_at[series] = time.monotonic()
                log.exception("a series cannot become a job yet and stays in the inbox", extra={"key": series.key})


def _repeat(chore: Callable[[], None], stopping: threading.Event) -> None:
    while not stopping.wait(_INTERVAL_S):
        try:
            chore()
        except Exception:
            log.exception("a DICOM chore failed and will be retried")
            stopping.wait(_PAUSE_AFTER_FAULT_S)
