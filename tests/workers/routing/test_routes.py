import pytest

import mr2ct
from mr2ct.core.errors import UsageError
from mr2ct_workers.routing.routes import Route, read_routes

GOOD = '[[route]]\nae_title = "SCT"\nmodel = "brain-t1"\ncallers = ["MR1"]\n'


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "routes.toml").write_bytes(text.encode(encoding))
    return read_routes(tmp_path / "routes.toml")


def test_a_file_as_windows_saves_it_gives_the_same_routes(tmp_path):
    typed = GOOD.replace("\n", "\r\n").replace('"SCT"', '" SCT "')
    assert read(tmp_path, typed, "utf-8-sig") == read(tmp_path, GOOD)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "route: Field required"),
        (GOOD + GOOD, "route 2 has the ae_title of an earlier route"),
        (GOOD.replace("brain-t1", "brain"), "unknown model"),
        (GOOD.replace('["MR1"]', "[]"), "lets nobody in"),
        (GOOD.replace('ae_title = "SCT"', ""), "has no ae_title"),
        (GOOD.replace("SCT", "A_TITLE_THAT_IS_TOO_LONG"), "1 to 16 ASCII"),
        (GOOD + 'send_to = [{ ae_title = "TPS", host = "tps:104", port = 104 }]', "without the port"),
        (GOOD.replace('"MR1"', '{ ae_title = "MR1", address = "scanner" }'), "address"),
        (GOOD.replace('"MR1"', '{ ae_title = "MR1", adress = "10.0.0.1" }'), "adress"),
        (GOOD + 'send_to = [{ ae_title = "TPS", host = "tps" }]', "port"),
        (GOOD + 'send_to = [{ ae_title = "T", host = "t", port = 1, certificate_name = "t" }]', "without tls"),
        (GOOD + "description = T1", "line 5"),
    ],
)
def test_a_wrong_file_is_refused_by_name(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("title", "address", "known"),
    [
        ("MR1", "10.1.2.3", True),
        ("MR1", "::ffff:10.1.2.3", True),
        ("MR1", "10.1.3.3", False),
        ("MR1", "::1", False),
        ("mr1", "10.1.2.3", False),
    ],
)
def test_a_caller_is_known_by_title_and_address(title, address, known):
    assert Route(model="m", callers=[{"ae_title": "MR1", "address": "10.1.2.0/24"}]).knows(title, address) == known


@pytest.mark.parametrize(
    ("wanted", "rule"),
    [
        ({"description": "t1 *", "image_type": ["m", "DIS3D"], "echo_ms": 3}, None),
        ({"description": "T1"}, 'description = "T1"'),
        ({"description": "[T]1*"}, 'description = "[T]1*"'),
        ({"image_type": ["M", "W"]}, 'image_type = ["M", "W"]'),
        ({"echo_ms": 4.6}, "echo_ms = 4.6"),
    ],
)
def test_a_route_takes_a_series_only_if_everything_matches(phantom, wanted, rule):
    [part] = mr2ct.inspect(phantom)
    assert Route(ae_title="A", model="m", **wanted).rule_against(part) == (rule and f"Route A takes only {rule}.")
