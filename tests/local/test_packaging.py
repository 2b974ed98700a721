"""What `docker-compose config` and a run from the checkout would both miss."""

import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fcc_workers.local.children import CHILDREN
from fcc_workers.settings import Settings

ROOT = Path(__file__).parents[2]
COMPOSE = (ROOT / "docker-compose.yml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())

IMPORT_EVERYTHING = """
import importlib, pkgutil
import celery.apps.beat, celery.apps.worker, celery.backends.redis, flower.command, uvicorn
import fcc_workers

for module in pkgutil.walk_packages(fcc_workers.__path__, "fcc_workers."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", folder, ROOT], check=True)
    [built] = folder.glob("*.whl")
    return built


@pytest.mark.slow
def test_the_wheel_needs_no_package_that_only_the_development_tools_bring(wheel, tmp_path):
    python = tmp_path / "bin" / "python"
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, tmp_path], check=True)
    # In the project's folder, as in the image, uv keeps to the exact versions.
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", python, wheel], cwd=ROOT, check=True)
    subprocess.run([python, "-I", "-c", IMPORT_EVERYTHING], check=True)


def test_the_wheel_holds_the_configuration_and_every_file_of_the_packages(wheel):
    files = {
        str(path.relative_to(ROOT))
        for path in ROOT.glob("fcc_[bmw]*/**/*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert any("migrations/versions/" in name for name in files)
    assert {"celeryconfig.py", "beat_schedule.py", *files} <= set(zipfile.ZipFile(wheel).namelist())


def test_every_requirement_has_an_exact_version_that_satisfies_it():
    lines = PROJECT["tool"]["uv"]["constraint-dependencies"]
    pins = dict(line.split(" ;")[0].split("==") for line in lines)
    for wanted in map(Requirement, PROJECT["project"]["dependencies"] + PROJECT["dependency-groups"]["dev"]):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier


def test_the_image_is_given_what_the_wheel_is_built_from_and_nothing_else():
    ignored = (ROOT / ".dockerignore").read_text().splitlines()
    needed = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
    assert "*" in ignored
    given = {line[1:] for line in ignored if line.startswith("!")}
    assert given == {*needed, "README.md", "pyproject.toml"}
    assert all((ROOT / s["build"] / "Dockerfile").exists() for s in SERVICES.values() if "image" not in s)


def test_compose_runs_the_children_of_fcc_up():
    for name, child in CHILDREN.items():
        command = re.sub(r"^-m | -n \S+", "", child.arguments).replace("fcc_workers.cli", "fcc")
        assert SERVICES[name]["command"] == command


def test_compose_restarts_all_but_the_migration_and_waits_only_for_what_can_be_known():
    for name, service in SERVICES.items():
        assert service["restart"] == ("on-failure:5" if name == "migrate" else "unless-stopped")
        for other, wait in service.get("depends_on", {}).items():
            known = "service_completed_successfully" if other == "migrate" else "service_healthy"
            assert wait["condition"] == known
            assert other == "migrate" or SERVICES[other]["healthcheck"]["test"]


def test_compose_publishes_on_loopback_and_has_no_default_secret():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)
    assert set(re.findall(r"\$\{\w*(?:PASSWORD|TOKEN)(..)", COMPOSE)) == {":?"}


def test_compose_passes_on_every_setting_and_no_unknown_one():
    passed = {name for s in SERVICES.values() for name in s["environment"] if name.startswith("FCC_")}
    fixed_inside = {"FCC_FLOWER_PORT", "FCC_HTTP_PORT"}
    assert passed | fixed_inside == {f"FCC_{name.upper()}" for name in [*Settings.model_fields, "data_dir"]}


def test_compose_passes_on_a_private_authority_and_lets_postgres_stop():
    for service in (service for service in SERVICES.values() if "build" in service):
        [target] = [each["target"] for each in service["volumes"] if "SSL_CERT_FILE" in str(each)]
        assert service["environment"]["SSL_CERT_FILE"] == f"${{SSL_CERT_FILE:+{target}}}"
    assert SERVICES["postgres"]["stop_grace_period"] == "2m"


def test_compose_keeps_backups_in_a_volume_or_in_the_folder_that_is_named():
    worker = SERVICES["background"]
    assert f"${{FCC_BACKUP_DIR:-backups}}:{worker['environment']['FCC_BACKUP_DIR']}" in worker["volumes"]
