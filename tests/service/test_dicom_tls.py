"""DICOM over TLS in both directions, with DCMTK as the peer."""

import socket
from types import SimpleNamespace

import pydicom
import pytest

from mr2ct_service.dicom_node.sender import echo
from mr2ct_service.settings import ServiceSettings
from mr2ct_workers.routing.deliveries import DeliveryError
from mr2ct_workers.routing.routes import Destination, Route
from tests.service.peers import assert_same_ct, call, certificate, storescp, wait_for_jobs
from tests.service.servers import eventually, free_port

ROUTES = """
[[route]]
ae_title = "SECURE"
model = "tiny"
callers = ["SCANNER"]
tls = true
send_to = [{{ ae_title = "TPS", host = "127.0.0.1", port = {port}, tls = true }}]

[[route]]
ae_title = "PLAIN"
model = "tiny"
callers = ["SCANNER"]
"""


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    pairs = {name: certificate(folder, name) for name in ("mr2ct", "peer", "stranger")}
    pairs["named"] = certificate(folder, "named", "DNS:tps.test")
    (folder / "trusted.pem").write_text(pairs["peer"][1].read_text() + pairs["named"][1].read_text())
    key, pem = pairs["mr2ct"]
    return SimpleNamespace(
        settings={"dicom_tls_key": key, "dicom_tls_certificate": pem, "dicom_tls_trusted": folder / "trusted.pem"},
        dcmtk=lambda name, trusts="mr2ct": ["+tls", *pairs[name], "+cf", pairs[trusts][1]],
    )


@pytest.fixture(scope="module")
def node(new_service, pki, tmp_path_factory):
    routes, ports = tmp_path_factory.mktemp("routes") / "routes.toml", [free_port() for _ in range(3)]
    routes.write_text(ROUTES.format(port=ports[2]))
    options = {"routes": routes, "dicom_port": ports[0], "dicom_tls_port": ports[1], "quiet_s": 0.5}
    with new_service(**options, **pki.settings) as service:
        yield SimpleNamespace(service=service, plain_port=ports[0], tls_port=ports[1], tps_port=ports[2])


def test_a_round_trip_is_encrypted_both_ways_while_a_silent_peer_waits(node, pki, write_mr, tmp_path):
    mr, service = write_mr(), node.service
    with socket.create_connection(("127.0.0.1", node.tls_port)), storescp(tmp_path, node.tps_port, *pki.dcmtk("peer")):
        run = call("storescu", node.tls_port, *pki.dcmtk("peer"), "+sd", mr, called="SECURE")
        assert run.returncode == 0, run.stderr
        job_id = service.release(wait_for_jobs(service, mr)[0]["id"])["id"]
        eventually(lambda: service.job(job_id)["delivery"] == "sent")
    assert_same_ct(map(pydicom.dcmread, tmp_path.glob("CT*")), service.ct_slices(job_id))


def test_only_a_trusted_certificate_reaches_a_tls_route(node, pki):
    def answered(port, *options, called="SECURE"):
        return call("echoscu", port, *options, called=called).returncode == 0

    assert not answered(node.tls_port, *pki.dcmtk("stranger"))
    assert not answered(node.tls_port, "+tla", *pki.dcmtk("peer")[3:])
    assert not answered(node.tls_port)
    assert not answered(node.plain_port)
    assert answered(node.plain_port, called="PLAIN")
    assert answered(node.tls_port, *pki.dcmtk("peer"))


@pytest.mark.parametrize(
    ("peer", "name", "refusal"),
    [
        (["named"], "tps.test", None),
        (["named"], None, "certificate is refused: IP address mismatch"),
        (["stranger"], None, "certificate is refused: self.signed"),
        (["peer", "stranger"], None, "trusts mr2ct's certificate"),
        (None, None, "speaks TLS"),
    ],
)
def test_a_destination_must_prove_who_it_is(pki, tmp_path, peer, name, refusal):
    destination = Destination(ae_title="TPS", host="127.0.0.1", port=free_port(), tls=True, certificate_name=name)
    arguments = (ServiceSettings(**pki.settings), Route(ae_title="SCT", model="tiny"), destination)
    with storescp(tmp_path, destination.port, *(pki.dcmtk(*peer) if peer else [])):
        if refusal is None:
            echo(*arguments)
        else:
            with pytest.raises(DeliveryError, match=refusal):
                echo(*arguments)


def test_a_tls_route_without_its_files_stops_the_start(node, new_service):
    run = new_service(routes=node.service.environment["MR2CT_ROUTES"]).command("serve", "--port", "0")
    assert (run.returncode, "MR2CT_DICOM_TLS_TRUSTED" in run.stderr) == (2, True)
