"""How `fcc` starts and reports errors. It runs in its own process, as pytest keeps log lines off stderr."""

import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from fcc_models.api.campaigns import Request
from fcc_workers.cli.listing import COMMANDS
from fcc_workers.cli.main import app, load_command
from fcc_workers.local.ports import free_port
from fcc_workers.services import campaigns
from fcc_workers.settings import settings


@pytest.mark.slow
def test_what_a_user_can_mend_is_one_line_without_the_password(fcc, configure, tmp_path):
    def refused(*arguments):
        run = fcc(*arguments)
        assert (run.returncode, run.stderr.count("\n"), "sesame" in run.stderr) == (1, 1, False)
        return run.stderr

    assert "FCC_DATABASE_URL is not set" in refused("list")
    assert "No such file" in refused("create", tmp_path / "none.toml")
    configure(database_url=f"postgresql://fcc:sesame@127.0.0.1:{free_port()}/fcc")
    assert "PostgreSQL at 127.0.0.1" in refused("list")
    configure(batch_size="many")
    assert "FCC_BATCH_SIZE" in refused("list")


def test_the_help_lists_every_command_and_imports_none():
    command = [sys.executable, "-X", "importtime", "-m", "fcc_workers.cli", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [name for name in COMMANDS if f" {name} " not in run.stdout] == []
    imported = {line.split()[-1] for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"fcc_workers.cli.commands", "pydantic", "sqlalchemy", "celery"}


def test_every_listed_command_loads():
    assert [load_command(name).name for name in COMMANDS] == list(COMMANDS)


@pytest.mark.slow
def test_a_terminal_that_lacks_a_character_is_shown_its_code(world, fcc, monkeypatch):
    world.running()
    world.call(campaigns.stop, Request(campaign="kansas", reason="café → Łódź"))
    monkeypatch.setenv("PYTHONIOENCODING", "latin-1")
    assert r"café \u2192 \u0141ód\u017a" in fcc("audit", encoding="latin-1").stdout


def test_a_uid_with_no_name_is_on_record_by_its_number(world, fcc_in_process, monkeypatch):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME", "HOME", "FCC_DATA_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("getuid", "geteuid"):
        monkeypatch.setattr(os, name, lambda: 54321)
    settings.cache_clear()
    assert fcc_in_process("retry").returncode == 0
    assert world.sql("SELECT actor FROM audit") == [("uid 54321",)]


@pytest.mark.parametrize(
    ("arguments", "field"),
    [(["boxes", "add", "a b"], "name"), (["boxes", "add", "a", "--url", "http://a.example"], "--url")],
)
def test_a_refusal_names_a_flag_only_where_there_is_one(arguments, field):
    assert CliRunner().invoke(app, arguments).exception.notice.field == field
