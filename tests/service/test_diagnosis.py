import pytest

from mr2ct_service.diagnosis import diagnose_service
from tests.service.peers import certificate, storescp
from tests.service.servers import free_port

ROUTE = """[[route]]
ae_title = "SCT"
model = "brain-t1"
callers = ["MR"]
send_to = [{{ ae_title = "TPS", host = "127.0.0.1", port = {port} }}]
"""


@pytest.fixture
def diagnose(monkeypatch, tmp_path):
    def run(**settings):
        for name, value in {"data_dir": tmp_path / "data", **settings}.items():
            monkeypatch.setenv(f"MR2CT_{name.upper()}", str(value))
        return list(diagnose_service())

    return run


def faults(diagnoses):
    assert all(one.ok or (one.finding and one.advice) for one in diagnoses)
    return [one.subject.split()[0] for one in diagnoses if not one.ok]


def test_the_defaults_are_in_order_and_nothing_is_made(diagnose, tmp_path):
    assert faults(diagnose()) == []
    assert list(tmp_path.iterdir()) == []


def test_a_whole_site_is_in_order(diagnose, redis, postgres, tmp_path):
    port, (key, pem) = free_port(), certificate(tmp_path, "mr2ct")
    (tmp_path / "routes.toml").write_text(ROUTE.format(port=port))
    files = {"tls_key": key, "tls_certificate": pem, "routes": tmp_path / "routes.toml"}
    files |= {"dicom_tls_key": key, "dicom_tls_certificate": pem, "dicom_tls_trusted": pem}
    with storescp(tmp_path / "tps", port):
        diagnoses = diagnose(broker_url=redis.url, database_url=postgres.new_database(), **files)
    assert (len(diagnoses), faults(diagnoses)) == (7, [])


def test_each_part_that_is_down_is_named_and_no_password_is_shown(diagnose, tmp_path):
    port, (key, _), (_, pem) = free_port(), certificate(tmp_path, "one"), certificate(tmp_path, "other")
    (tmp_path / "routes.toml").write_text(ROUTE.format(port=port))
    diagnoses = diagnose(
        data_dir=tmp_path / "routes.toml" / "data",
        database_url=f"postgresql://mr2ct:hunter2@127.0.0.1:{port}/mr2ct",
        broker_url=f"redis://:hunter2@127.0.0.1:{port}/0",
        routes=tmp_path / "routes.toml",
        tls_key=key,
        tls_certificate=pem,
        dicom_tls_certificate=pem,
    )
    assert faults(diagnoses) == ["Storage", "Database", "Broker", "HTTPS", "DICOM", "Destination"]
    assert "hunter2" not in str(diagnoses)


@pytest.mark.parametrize(("setting", "subject"), [("routes", "Routes"), ("tls_key", "Service")])
def test_a_missing_file_is_a_finding(diagnose, tmp_path, setting, subject):
    assert faults(diagnose(**{setting: tmp_path / "missing"})) == [subject]
