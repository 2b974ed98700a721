import os
import signal
import socket
from pathlib import Path

import httpx
import psutil
import pytest

from fcc_workers.local.ports import free_port
from tests.support.client import Client
from tests.support.wait import wait_for

EXAMPLE = Path(__file__).parents[2] / "examples" / "campaign.toml"


def variables(output):
    return dict(line.split("=", 1) for line in output.splitlines())


def family(process):
    return [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]


def alive(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if is_alive(process)]


@pytest.mark.slow
def test_data_and_addresses_outlast_a_kill_and_nothing_outlasts_ctrl_c(up, fcc, folder, monkeypatch):
    first = up()
    env = variables(fcc("env", "--secrets").stdout)
    assert (folder / "env").stat().st_mode & 0o777 == 0o600
    assert not any(value in first.output() for value in env.values())
    assert fcc("create", EXAMPLE).returncode == 0
    assert fcc("up").stderr == f"fcc: another `fcc up` is running in {folder}\n"

    processes = family(first)
    first.kill()
    wait_for(lambda: not alive(processes))

    monkeypatch.setenv("FCC_BROKER_URL", env["FCC_BROKER_URL"])  # as after `export $(fcc env)`
    second = up()
    assert variables(fcc("env", "--secrets").stdout) == env
    assert Client(env["FCC_BROKER_URL"]).ok("status", campaign="example")["state"] == "NOT_ACTIVE"
    flower = httpx.Client(base_url=f"http://127.0.0.1:{os.environ['FCC_FLOWER_PORT']}", trust_env=False)
    assert flower.get("/").status_code == 401
    assert flower.get("/", auth=("fcc", env["FCC_FLOWER_PASSWORD"])).status_code == 200
    serve = httpx.Client(base_url=f"http://127.0.0.1:{os.environ['FCC_HTTP_PORT']}", trust_env=False)
    assert serve.get("/healthz").json() == {"ok": True, "reasons": []}
    assert "example" in serve.get("/", headers={"Authorization": f"Bearer {env['FCC_API_TOKEN']}"}).text

    processes = family(second)
    listening = {c.laddr.ip for p in alive(processes) for c in connections(p) if c.status == "LISTEN"}
    assert listening == {"127.0.0.1"}
    os.killpg(second.pid, signal.SIGINT)
    wait_for(lambda: not second.running)
    assert alive(processes) == []
    assert second.output().endswith("\nready\n")


def connections(process):
    try:
        return process.net_connections()
    except psutil.Error:  # a PostgreSQL backend that has just ended
        return []


@pytest.mark.slow
def test_a_dead_worker_and_a_dead_server_are_started_again(up, fcc):
    system = up()
    client = Client(variables(fcc("env").stdout)["FCC_BROKER_URL"])
    children = psutil.Process(system.pid).children()
    [worker] = [child for child in children if "control@" in " ".join(child.cmdline())]
    [postgres] = [child for child in children if child.name() == "postgres"]
    pool = worker.children()

    worker.kill()
    postgres.kill()

    wait_for(lambda: "control died" in system.output() and "PostgreSQL died" in system.output())
    assert len(pool) == 2
    wait_for(lambda: not alive(pool))
    assert client.call("status", campaign="none")["error"] == "not_found"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"acs": None}, "FCC_ACS is not set"),
        ({"acs": "webhook"}, "FCC_ACS_URL is not set"),
        ({"database_url": "postgresql://fcc:hunter2@127.0.0.1:{port}/fcc"}, "FCC_DATABASE_URL: cannot reach"),
        (
            {"database_url": "postgresql://fcc:hunter2%@127.0.0.1:{port}/fcc"},
            "FCC_DATABASE_URL is not a valid",
        ),
        ({"broker_url": "redis://:hunter2@127.0.0.1:{port}/0"}, "FCC_BROKER_URL: cannot reach"),
        ({"broker_url": "redis://:hunter2/@127.0.0.1:{port}/0"}, "FCC_BROKER_URL is not a valid"),
    ],
)
@pytest.mark.slow
def test_a_wrong_setting_is_named_in_one_line_and_nothing_is_made(folder, configure, fcc, changes, message):
    configure(**{name: value and value.format(port=free_port()) for name, value in changes.items()})
    refused = fcc("up")
    [line] = refused.stderr.splitlines()
    assert (refused.returncode, refused.stdout) == (1, "")
    assert message in line
    assert "hunter2" not in line
    assert {path.name for path in folder.glob("*")} <= {"up.lock"}


@pytest.mark.parametrize(
    ("setting", "user"), [("FCC_FLOWER_PORT", "Flower"), ("FCC_HTTP_PORT", "the HTTP API")]
)
def test_a_busy_port_is_named(folder, fcc, setting, user):
    port = int(os.environ[setting])
    with socket.create_server(("127.0.0.1", port)):
        refused = fcc("up")
    assert refused.returncode == 1
    assert f"port {port} for {user} ({setting}): Address already in use\n" in refused.stderr
