"""DICOM over TLS 1.2 or later, with a certificate checked on both sides (PS3.15, the BCP 195 profiles)."""

import socket
import ssl
from typing import Any

from mr2ct.core.errors import UsageError
from mr2ct_service.settings import ServiceSettings


class _ServerContext(ssl.SSLContext):
    """Puts the handshake off until the first read. pynetdicom would do it where one silent peer blocks all others."""

    def wrap_socket(self, sock: socket.socket, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        return super().wrap_socket(sock, server_side=True, do_handshake_on_connect=False)


def server_context(settings: ServiceSettings) -> ssl.SSLContext:
    """The receiver's context, which admits only callers with a trusted certificate."""
    return _configured(_ServerContext(ssl.PROTOCOL_TLS_SERVER), settings)


def client_context(settings: ServiceSettings) -> ssl.SSLContext:
    """The sender's context, which also checks that the certificate names the destination."""
    return _configured(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), settings)


def _configured(context: ssl.SSLContext, settings: ServiceSettings) -> ssl.SSLContext:
    if not (settings.dicom_tls_certificate and settings.dicom_tls_trusted):
        raise UsageError(
            "A route has `tls = true`, so set MR2CT_DICOM_TLS_CERTIFICATE, MR2CT_DICOM_TLS_KEY and "
            "MR2CT_DICOM_TLS_TRUSTED."
        )
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.verify_mode = ssl.CERT_REQUIRED
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a peer's own certificate may be trusted without its issuer
    try:
        context.load_cert_chain(settings.dicom_tls_certificate, settings.dicom_tls_key, password="")
    except OSError as error:
        raise UsageError(
            "MR2CT_DICOM_TLS_CERTIFICATE and MR2CT_DICOM_TLS_KEY must be a matching pair of readable PEM files, "
            "with no passphrase."
        ) from error
    try:
        context.load_verify_locations(settings.dicom_tls_trusted)
    except OSError as error:
        raise UsageError("MR2CT_DICOM_TLS_TRUSTED must be a readable PEM file of one or more certificates.") from error
    return context
