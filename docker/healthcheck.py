"""Exits with 0 if the gateway in this container answers on the given port (8000), with or without TLS."""

import os
import ssl
import sys
from http.client import HTTPConnection, HTTPSConnection

port = int(sys.argv[1]) if sys.argv[1:] else 8000
if os.environ.get("MR2CT_TLS_CERTIFICATE"):
    # The certificate names the host as others know it, and this request carries nothing secret.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    connection = HTTPSConnection("127.0.0.1", port, timeout=5, context=context)
else:
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
connection.request("GET", "/healthz")
sys.exit(connection.getresponse().status != 200)
