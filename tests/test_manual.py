"""The manual's examples, taken from its pages. A stub stands in for `brain-t1`, so that they run in seconds."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import textwrap
import tomllib
import zipfile
from pathlib import Path

import pytest

from mr2ct.dose.analysis.tolerances import Tolerances
from mr2ct.qa.site_record import read_record
from mr2ct_models.importing.description import read_description
from mr2ct_models.training.recipe_files import read_recipe
from mr2ct_service.cli import build_parser
from tests.bundles import stub_bundle
from tests.service.servers import KEY, Service, zipped
from tests.tools import tool

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return [textwrap.dedent(code) for code in re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)]


def block_with(words, page, language):
    return next(code for code in blocks(page, language) if words in code)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(), flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def commands_of(parser):
    return next((one.choices for one in parser._actions if isinstance(one, argparse._SubParsersAction)), {})


def options_of(parser):
    own = {option for action in parser._actions for option in action.option_strings}
    return own.union(*map(options_of, commands_of(parser).values()))


@pytest.fixture
def run(tmp_path, phantom, monkeypatch):
    (tmp_path / "mr.zip").write_bytes(zipped(phantom))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MR2CT_MODELS_DIR", str(stub_bundle(tmp_path / "site/brain-t1", spacing_mm=(4, 4, 4)).parent))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return lambda script: subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_every_path_and_benchmark_exists():
    for page in set(PAGES) - {ROOT / "CHANGELOG.md"}:
        text = page.read_text()
        paths = re.findall(r"[` ]((?:mr2ct|models/mr2ct_models|tests|examples|docker|openapi)/[\w./-]*\w)", text)
        paths += [f"{name.replace('.', '/')}.py" for name in re.findall(r"-m (benchmarks\.[\w.]*\w)", text)]
        missing = [path for path in paths if not ((ROOT / path).exists() or (ROOT / path.removesuffix(".py")).is_dir())]
        assert not missing, page.name


def test_every_option_in_the_text_exists():
    benchmarks = "".join(path.read_text() for path in ROOT.glob("benchmarks/**/*.py"))
    options = options_of(build_parser()) | set(re.findall(r'"(--[a-z-]+)"', benchmarks))
    for page in PAGES:
        assert set(re.findall(r"`(--[a-z-]+)", page.read_text())) <= options, page.name


def test_the_list_of_commands_is_whole():
    listed = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/library.md").read_text(), re.M)
    assert set(commands_of(build_parser())) <= {"convert", *re.findall(r"[a-z-]+", " ".join(listed))}


def test_every_command_is_one_that_the_program_takes():
    lines = [line for page in PAGES for code in blocks(page, "sh") for line in code.replace("\\\n", "").splitlines()]
    commands = [found[1] for line in lines if (found := re.match(r"(?:\w+=\S+ )*mr2ct (.*)", line))]
    assert len(commands) > 15
    for command in commands:
        assert build_parser().parse_args(shlex.split(re.sub(r"[\[\]]|\|\w+", "", command), comments=True)).run


def test_converting_from_a_shell(run):
    run(blocks("README.md", "sh")[1].replace(". .venv/bin/activate", ""))
    run(block_with("bulk-density", "docs/qa.md", "sh").replace("OUTPUT", "result"))
    assert len(list(Path("result/ct").iterdir())) == len(list(Path("second-check").rglob("*.dcm"))) == 45


def test_converting_from_python(run):
    assert run(f"python -c {shlex.quote(blocks('docs/library.md', 'python')[0])}").splitlines()[-1] == "review"


def test_curl_keys_and_backup(run, tmp_path):
    tool("curl"), tool("jq"), tool("sqlite3")
    with Service(tmp_path / "service", models_dir=tmp_path / "site") as service:
        (service.data_dir / "api-key").write_text(KEY)
        Path("mr2ct-data").symlink_to(service.data_dir)
        first, with_reference, approval = blocks("docs/api.md", "sh")
        Path("real-ct.zip").symlink_to("ct.zip")
        answers = run((first + approval + with_reference).replace("http://127.0.0.1:8000", service.url))
        assert '"cleared":true' in answers
        assert service.client.get(f"/v1/jobs/{newest_finished(service)}/qa.json").json()["evaluation"]["mae_hu"] < 1
        keys, backup = blocks("docs/operations.md", "sh")[2:4]
        assert "physicist-1" in run(f"export MR2CT_DATA_DIR=mr2ct-data\n{keys}{backup}")
    assert len(zipfile.ZipFile("ct.zip").namelist()) == 45
    assert run("sqlite3 backup/jobs.sqlite3 'select count(*) from jobs'") == "2\n"


def newest_finished(service):
    return service.finish(service.client.get("/v1/jobs").json()["jobs"][0]["id"])["id"]


def test_the_files_that_users_type(tmp_path):
    def saved(words, page):
        (tmp_path / "example.toml").write_text(block_with(words, page, "toml"))
        return tmp_path / "example.toml"

    vouched = read_record(saved("[[vouched]]", "docs/commissioning.md")).vouches_for("SIEMENS Prisma_fit 67060")
    assert vouched.distortion_mm == 0.9 and vouched.on < vouched.expires
    assert read_recipe(str(saved("extends", "docs/training.md"))).model.site == "pelvis"
    assert read_description(saved("name", "docs/importing.md")).qa.profile == "trunk"
    assert Tolerances(**tomllib.loads(blocks("docs/commissioning.md", "toml")[0])) == Tolerances()
    routes = tomllib.loads(blocks("docs/planning-systems.md", "toml")[0])
    assert routes == tomllib.loads((ROOT / "examples/routes.toml").read_text())
