"""Asks the product what a user's program would ask, through its public fronts.

write_release.py stored each release's answers to these questions in the folder named after its commit, and
the tests ask them again. A changed question therefore needs those folders written again, by the releases.
"""

import json
import re
import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path

import psycopg
from typer.main import get_command
from typer.testing import CliRunner

from fcc_workers.cli.main import app, load_command
from fcc_workers.settings import Settings

BACKED_UP_AT = "2026-02-02T17:51:40-06:00"
PASSWORD = "a password for the tests"
REMEMBERED = [
    ("activate", {"campaign": "swapped", "request_id": "order-1"}),
    ("pause", {"campaign": "idle", "request_id": "order-2"}),  # It was denied.
]
READS = [
    *("list", "standing", "problems", "failures", "dead-letters", "audit", "check"),
    *(f"{route}?campaign=week" for route in ("history", "results", "definition", "verdict")),
]
PAGES = [
    *(f"GET {path}" for path in ("/", "/sign-in", "/failures", "/dead-letters", "/healthz", "/openapi.json")),
    *(f"GET /campaign{path}?name=between" for path in ("", "/verdict", "/stop")),
    *(f"POST /campaign/{verb}?name=between" for verb in ("activate", "pause", "stop")),
    *(f"POST {path}" for path in ("/sign-in", "/sign-out", "/failures/retry", "/dead-letters/replay")),
]


@dataclass(frozen=True)
class Release:
    """The files that one release wrote."""

    commit: str

    def file(self, name):
        return Path(__file__).with_name(self.commit) / name

    def definition(self, campaign):
        return self.file("definitions") / f"{campaign}.toml"

    def recorded(self, name):
        return json.loads(self.file(f"{name}.json").read_text())


def fcc(*arguments, input=None):
    """The `--json` answer of a command that must succeed."""
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], input, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def sql(url, statement, *parameters):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else None


def stop_clock(url):
    """Hold the database's clock, which every process goes by, at the instant of the backup.

    This hides PostgreSQL's clock_timestamp() from new connections. To move the time, update `clock.instant`.
    """
    sql(
        url,
        f"""
        CREATE SCHEMA clock;
        CREATE TABLE clock.instant AS SELECT timestamptz '{BACKED_UP_AT}' AS at;
        CREATE FUNCTION clock.clock_timestamp() RETURNS timestamptz RETURN (SELECT at FROM clock.instant);
        ALTER DATABASE {url.rpartition("/")[2]} SET search_path = public, clock, pg_catalog
        """,
    )


def state_sample_sizes(url):
    """Take the upgrade step for samples of under five locations, which the releases let pass."""
    sql(url, """UPDATE obligations SET sample_sizes = '{"": 1}'""")


def archive_released_export(release, folder, name):
    shutil.unpack_archive(release.file("export.zip"), folder)
    terms = f'name = "{name}"\ntimezone = "America/Chicago"\ndownload_mbps = 25\nupload_mbps = 3\n'
    (file := folder / "archive.toml").write_text(terms + "schedule = { week_of = 2026-01-05 }\n")
    return fcc("archive", file, "--speed", folder / "speed.csv", "--latency", folder / "latency.csv")


def keys(answer, prefix=""):
    """Every key at every depth, such as `activations[].state`."""
    if isinstance(answer, list):
        return sorted({key for item in answer for key in keys(item, f"{prefix}[]")})
    if isinstance(answer, dict):
        paths = {f"{prefix}.{key}".lstrip("."): value for key, value in answer.items()}
        return sorted({key for path, value in paths.items() for key in (path, *keys(value, path))})
    return []


def command_flags(command=None, name="fcc"):
    """Each command's flags, and the positions of its arguments."""
    command = command or get_command(app)
    options = [each for each in command.params if each.param_type_name == "option"]
    positions = [f"argument {n + 1}" for n in range(len(command.params) - len(options))]
    found = {name: positions + sorted(flag for each in options for flag in each.opts + each.secondary_opts)}
    for word, subcommand in getattr(command, "commands", {}).items():
        found |= command_flags(load_command(word) if name == "fcc" else subcommand, f"{name} {word}")
    return found


def command_keys(release, folder):
    """The keys of the commands whose values are not recorded. This changes the database."""
    file = release.definition("idle")
    answers = {
        "windows": fcc(
            "windows", release.definition("week"), "--after", "2026-01-01T00:00:00Z", "--count", 2
        ),
        "verdict": fcc("verdict", "between", "--quarter", "2026Q1", "--html", folder / "report.html"),
        "export": fcc("export", "week", "--out", folder / "out"),
        "archive": archive_released_export(release, folder, "another"),
        "certified": fcc("certified", "week", "--quarter", "2026Q1"),
        "year": fcc("verdict", "week", "--year", 2026),
        "problems": fcc("problems"),
        **{verb: fcc(verb, "idle") for verb in ("retire", "unretire")},
        **{verb: fcc(verb, file) for verb in ("create", "update", "practice")},
        **{verb: fcc(verb, "idle") for verb in ("activate", "pause", "stop")},
        **{verb: fcc(verb) for verb in ("retry", "replay", "migrate", "env")},
        "dismiss": fcc("dismiss", "--all"),
        "users add": fcc("users", "add", "new", "--role", "viewer", "--password-stdin", input=PASSWORD),
        "users password": fcc("users", "password", "new", "--password-stdin", input=PASSWORD),
        "users remove": fcc("users", "remove", "new"),
        "tokens add": fcc("tokens", "add", "new", "--role", "viewer"),
        "tokens revoke": fcc("tokens", "revoke", "new"),
        "backup": fcc("backup", folder / "backup.dump"),
    }
    return {command: keys(answer) for command, answer in answers.items()}


def setting_defaults():
    prefix = Settings.model_config["env_prefix"]
    return {f"{prefix}{name}".upper(): field.default for name, field in Settings.model_fields.items()}


def request_keys(release, call, name):
    """Takes a new campaign through every request, with every argument, by `call(request, **arguments)`."""
    definition = tomllib.loads(release.definition("scheduled").read_text()) | {"name": name}
    answers = {}

    def ask(request, ok=True, **arguments):
        answer = call(request, **arguments)
        assert answer["ok"] is ok, answer
        answers.setdefault(request if ok else f"{request}, {answer['error']}", []).append(answer)
        return answer

    def steer(request, request_id, **arguments):
        ask(request, campaign=name, request_id=request_id, requested_at=BACKED_UP_AT, **arguments)

    ask("create", definitions=[definition])
    ask("update", definitions=[definition | {"upload_mbps": 5}])
    steer("activate", "1", at="2026-02-03T18:00:00-06:00")
    steer("pause", "2")
    steer("activate", "3", now=True)
    activation = {"activation_id": ask("status", campaign=name)["activations"][0]["id"]}
    result = activation | {"type": "result", "location_id": "01", "status": "ok", "started_at": BACKED_UP_AT}
    result |= {"target": "speed.example.net", "detail": "a remark"}
    reports = [
        activation | {"type": "started"},
        result | {"kind": "latency", "latency_ms": 20, "packets_sent": 1, "packets_received": 1},
        result | {"kind": "download", "ended_at": "2026-02-02T17:51:50-06:00", "bytes": 30_000_000},
        {"type": "unknown"},
    ]
    assert ask("report", reports=reports)["dead_lettered"] == 1
    steer("stop", "4")
    ask("status", campaign="scheduled")  # It has a failure.

    ask("status", ok=False, campaign="nobody")
    ask("stop", ok=False)
    ask("activate", ok=False, campaign="archive")
    ask("pause", ok=False, campaign=name, request_id="1")
    ask("activate", ok=False, campaign=name, requested_at="2026-01-01T00:00:00Z")
    return {request: sorted({key for one in each for key in keys(one)}) for request, each in answers.items()}


def served(release, tasks, http):
    """What a worker and `fcc serve` offer. This changes the database."""
    statuses = set()

    def post(request, **arguments):
        response = http.post(f"/FCC/{request}", json=arguments)
        statuses.add(f"{request}, {response.json().get('error', 'ok')}: {response.status_code}")
        return response.json()

    metrics, worker = http.get("/metrics").text, tasks.app.control.inspect(timeout=60, limit=1)
    [registered], [queues] = worker.registered().values(), worker.active_queues().values()
    paths = http.get("/openapi.json").json()["paths"]
    return {
        "metrics": sorted(re.findall(r"^(# TYPE .+|fcc_\S+)", metrics, re.MULTILINE)),
        "tasks": sorted(registered),
        "queues": sorted(queue["name"] for queue in queues),
        "openapi": sorted(f"{method.upper()} {path}" for path in paths for method in paths[path]),
        **{
            f"task {request}": found
            for request, found in request_keys(release, tasks.call, "by-task").items()
        },
        **{f"POST {request}": found for request, found in request_keys(release, post, "by-http").items()},
        **{f"GET {route}": keys(http.get(f"/FCC/{route}").raise_for_status().json()) for route in READS},
        "statuses": sorted(statuses),
        "pages": [
            page
            for page in [*PAGES, "GET /no-such-page", "POST /no-such-page"]
            if http.request(*page.split()).status_code not in (404, 405, 500)
        ],
    }
