"""Bounds what a peer can make pynetdicom hold in memory, and keeps small messages from waiting on TCP's timers."""

import socket
from typing import cast

from pynetdicom import AE, evt
from pynetdicom.transport import AssociationSocket

MAX_PDU_BYTES = 2**20
_PDU_SLACK_BYTES = 4096
_QUICK_ACK = getattr(socket, "TCP_QUICKACK", None)


def new_entity(ae_title: str, idle_s: float) -> AE:
    """An application entity with our timeouts and PDU size."""
    entity = AE(ae_title)
    entity.maximum_pdu_size = MAX_PDU_BYTES
    entity.connection_timeout = 10
    entity.dimse_timeout = entity.network_timeout = idle_s
    return entity


class BoundedReader:
    """Takes the place of a connection's `recv`. A peer that sends past `allowance_bytes` is cut off."""

    def __init__(self, event: evt.Event, allowance_bytes: int, idle_s: float) -> None:
        wrapper = cast(AssociationSocket, event.assoc.dul.socket)
        self._socket = cast(socket.socket, wrapper.socket)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.settimeout(idle_s)
        self.allowance_bytes = allowance_bytes
        wrapper.recv = self._read  # type: ignore[method-assign, assignment]

    def _read(self, size: int) -> bytearray:
        self.allowance_bytes -= size
        if size > MAX_PDU_BYTES + _PDU_SLACK_BYTES or self.allowance_bytes < 0:
            raise OSError("the peer sent more than the limit")
        data = bytearray()
        while len(data) < size:
            if _QUICK_ACK:  # most peers write a message in two pieces, and hold the second until the first is acked
                self._socket.setsockopt(socket.IPPROTO_TCP, _QUICK_ACK, 1)
            if not (piece := self._socket.recv(size - len(data))):
                break
            data += piece
        return data
