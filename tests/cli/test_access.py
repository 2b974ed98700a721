import getpass
import json

from typer.testing import CliRunner

from fcc_workers.cli.main import app
from fcc_workers.services.authentication import sign_in_with_password, token_holder


def run(*arguments, **options):
    done = CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False, **options)
    return json.loads(done.stdout)


def test_users_and_tokens_are_managed_and_a_stop_keeps_its_reason(world, configure):
    configure(api_token="any")
    run("users", "add", "ana", "--role", "operator", "--password-stdin", input="correct horse\r\n")
    token = run("tokens", "add", "acs", "--role", "reporter")["token"]
    assert sign_in_with_password("ana", "correct horse") and token_holder(token, "http").role == "reporter"
    assert [[each["name"] for each in run(kind, "list")] for kind in ("users", "tokens")] == [
        ["ana"],
        ["acs"],
    ]
    run("users", "remove", "ana"), run("tokens", "revoke", "acs")
    assert run("users", "list") == run("tokens", "list") == []

    world.running()
    run("stop", "kansas", "--reason", "fibre cut")
    [entry] = run("audit", "kansas")
    assert (entry["actor"], entry["front"], entry["reason"]) == (getpass.getuser(), "cli", "fibre cut")


def test_a_viewer_is_limited_to_study_areas(world, configure):
    configure(api_token="any")
    limited = "--role", "viewer", "--study-area", "411001", "--study-area", "411002"
    run("users", "add", "ana", *limited, "--password-stdin", input="correct horse\n")
    assert token_holder(run("tokens", "add", "portal", *limited)["token"], "http").study_areas == (
        "411001",
        "411002",
    )
    assert [each["study_areas"] for each in run("users", "list")] == [["411001", "411002"]]
