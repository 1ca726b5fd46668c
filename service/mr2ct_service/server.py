"""`mr2ct serve`: the gateway, with its own workers."""

import gc
import signal
import socket
import ssl
import sys
import threading
from contextlib import ExitStack

import uvicorn

from mr2ct.core.errors import Mr2ctError, UsageError
from mr2ct_service.app import create_app
from mr2ct_service.demo import run_demo
from mr2ct_service.doors import dicom_doors
from mr2ct_service.gateway import Gateway
from mr2ct_service.keys import key_file
from mr2ct_service.settings import ServiceSettings
from mr2ct_workers.logs import configure_logging
from mr2ct_workers.worker.supervisor import require_device, supervised_worker


def serve(settings: ServiceSettings, host: str, port: int, worker_count: int, demo: bool) -> None:
    """Serves until SIGTERM or Ctrl-C. `settings` must be the environment's, where the workers read theirs."""
    configure_logging(settings.log_level)
    if worker_count:
        require_device(settings)
    gateway = Gateway(settings)
    config = _configure(gateway)
    # uvicorn raises the signal again once it has shut down; this lets the workers be stopped after that.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with _listen(host, port) as listener, dicom_doors(gateway), ExitStack() as workers:
        for _ in range(worker_count):
            workers.enter_context(supervised_worker(gateway.store, finish_job=False))
        url = _announce(settings, listener)
        if demo:
            threading.Thread(target=run_demo, args=(gateway, url), daemon=True).start()
        # So that a status poll waits neither for a collection of all modules' objects, nor long for an upload's thread.
        gc.freeze()
        sys.setswitchinterval(0.001)
        server = uvicorn.Server(config)
        server.run([listener])
    if not server.started:
        raise Mr2ctError("The gateway did not start. The log above says why.")


def _configure(gateway: Gateway) -> uvicorn.Config:
    settings = gateway.settings
    if settings.tls_key and not settings.tls_certificate:
        raise UsageError("MR2CT_TLS_KEY is set, so MR2CT_TLS_CERTIFICATE must be too.")
    config = uvicorn.Config(
        create_app(gateway),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
        ssl_certfile=settings.tls_certificate,
        ssl_keyfile=settings.tls_key,
    )
    try:
        config.load()
    except ssl.SSLError as error:
        raise UsageError("MR2CT_TLS_CERTIFICATE and MR2CT_TLS_KEY must be a matching pair of PEM files.") from error
    return config


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot listen on {host} port {port}; try another with --port. ({error})") from error


def _announce(settings: ServiceSettings, listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(address, f"[{address}]" if ":" in address else address)
    url = f"{'https' if settings.tls_certificate else 'http'}://{host}:{port}"
    print(f"mr2ct is at {url} (API reference: {url}/docs)")
    print(f"The key is in {'MR2CT_API_KEY' if settings.api_key else key_file(settings)}")
    if not (settings.tls_certificate or address.startswith("127.") or address == "::1"):
        print("Keys and images cross the network unencrypted: set MR2CT_TLS_CERTIFICATE, or put a TLS proxy in front.")
    sys.stdout.flush()
    return url
