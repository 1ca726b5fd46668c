import threading
import time

from pynetdicom import Association
from pynetdicom.dimse import DIMSEServiceProvider

from mr2ct_service.dicom_node import sender
from mr2ct_service.settings import ServiceSettings
from mr2ct_workers.routing.routes import Route
from tests.service.peers import storescp
from tests.service.servers import free_port


def test_no_answer_is_lost_to_a_reactor_that_fails_to_pause(phantom, tmp_path, monkeypatch):
    """On a busy host, pynetdicom now and then takes its reactor for paused while it runs. Here it always does."""

    def run_without_pausing(association, run=Association._run_reactor):
        association._reactor_checkpoint = threading.Event()
        association._reactor_checkpoint.wait = lambda: True
        run(association)

    def send_and_dawdle(*message, send=DIMSEServiceProvider.send_msg):
        send(*message)
        time.sleep(0.1)

    monkeypatch.setattr(Association, "_run_reactor", run_without_pausing)
    monkeypatch.setattr(Association, "_is_paused", property(lambda _: True, lambda *_: None), raising=False)
    monkeypatch.setattr(DIMSEServiceProvider, "send_msg", send_and_dawdle)
    monkeypatch.setattr(sender, "CTImageStorage", "1.2.840.10008.5.1.4.1.1.4")
    monkeypatch.setattr(sender, "_IDLE_S", 5)
    port = free_port()
    route = Route(ae_title="SCT", model="brain-t1", send_to=[{"ae_title": "TPS", "host": "127.0.0.1", "port": port}])
    with storescp(tmp_path / "tps", port), sender.connect(ServiceSettings(), route, route.send_to[0]) as send:
        for path in sorted(phantom.iterdir())[:3]:
            send(path)
    assert len(list((tmp_path / "tps").iterdir())) == 3
