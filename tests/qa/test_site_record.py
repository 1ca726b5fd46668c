from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mr2ct
from mr2ct.qa.site_record import Commissioned, add_to_record, read_record, same_name
from tests.qa.trusted import trusted_bundle

SHA = "ab" * 32
BY_HAND = f"""# Our scanners
[[commissioned]]
model_sha256 = "{SHA.upper()}"
precision = "int8"
scanner = " SIEMENS  Sola 123"
protocol = 'Schädel T1'
on = 2026-03-04
"""


def test_a_record_as_notepad_saves_it_is_read(tmp_path):
    (tmp_path / "site.toml").write_text(BY_HAND, "utf-8-sig", newline="\r\n")
    (entry,) = read_record(tmp_path).commissioned
    assert entry.on == date(2026, 3, 4)
    assert same_name(entry.scanner, "Siemens Sola 123") and same_name(entry.protocol, "Scha\u0308del T1")
    assert not same_name(entry.scanner, "Siemens Sola 1234")


@settings(max_examples=30)
@given(st.text(st.characters(codec="utf-8"), min_size=1).map("x{}x".format))
def test_adding_keeps_what_a_person_wrote_and_any_text_comes_back(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("record") / "site.toml"
    path.write_text(BY_HAND, "utf-8")
    entry = Commissioned(model_sha256=SHA, precision="fp32", scanner=text, protocol=text + "\x7f.", by=text)
    add_to_record(path, [entry, entry])
    assert path.read_text("utf-8").startswith(BY_HAND)
    assert read_record(path).commissioned[1:] == (entry,)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BY_HAND.replace("scanner =", "scaner =").encode(), "scaner"),
        (BY_HAND.replace(SHA.upper(), "abab").encode(), "model_sha256"),
        (BY_HAND.replace('"int8"', "“int8”").encode(), "line 4"),
        (BY_HAND.encode("utf-16"), "UTF-8"),
        (b"#" * 2**21, "1 MiB"),
    ],
    ids=["misspelt", "short hash", "curly quotes", "utf-16", "large"],
)
def test_a_wrong_record_names_the_cause(tmp_path, content, cause):
    (tmp_path / "site.toml").write_bytes(content)
    with pytest.raises(mr2ct.InputError, match=cause):
        read_record(tmp_path / "site.toml")


def test_only_a_commissioned_site_gets_a_pass(tmp_path, phantom):
    bundle, record = trusted_bundle(tmp_path / "bundle", phantom)

    def doubts(name, path):
        site = mr2ct.Settings(commissioning_record=path)
        qa = mr2ct.convert(phantom, tmp_path / name, mr2ct.Model(bundle), settings=site, report=False).qa
        return qa.verdict, " ".join(check.message for check in qa.checks if check.level != "pass")

    assert doubts("commissioned", record) == ("pass", "")
    assert doubts("new", None)[0] == "review"
    verdict, reason = doubts("lost", tmp_path / "lost.toml")
    assert verdict == "review"
    assert "lost.toml cannot be read" in reason
