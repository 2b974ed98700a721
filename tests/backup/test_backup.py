import json
import subprocess
from datetime import UTC, datetime

import pytest

from fcc_models.api.access import NewToken, NewUser
from fcc_models.refusal import Refusal
from fcc_models.tables import metadata
from fcc_workers import db
from fcc_workers.backup import restore as restoring
from fcc_workers.backup.dump import back_up
from fcc_workers.programs import bin_dir
from fcc_workers.services import accounts, audit
from tests.support.actor import TESTER
from tests.support.campaigns import definition, sql
from tests.support.nodes import EVERY_QUEUE
from tests.support.world import WEEK, result


def restore(file):
    return restoring.restore(file, lambda tx: audit.record(tx, TESTER, "restore", None))


def everything(url):
    return {name: sql(url, f"SELECT t::text FROM {name} t ORDER BY 1") for name in metadata.tables}


@pytest.fixture
def backup(world, tmp_path):
    world.ingest(result(world.running(schedule=WEEK)), {"type": "unknown"})
    assert back_up(tmp_path / "fcc.dump") == 1
    return tmp_path / "fcc.dump"


@pytest.fixture
def empty(backup, create_database, configure):
    configure(database_url=(url := create_database()))
    return url


@pytest.mark.slow
def test_a_campaign_backed_up_in_mid_run_is_finished_from_the_backup(
    spawn, celery_client, acs, fcc, create_database, configure, tmp_path
):
    old = spawn(EVERY_QUEUE, "beat")
    celery_client.ok("create", definitions=[definition("kansas")])
    celery_client.ok("activate", campaign="kansas")
    first = acs.wait_for("kansas", seq=1)
    celery_client.ok("report", reports=[result(first["activation_id"], datetime.now(UTC).isoformat())])
    assert fcc("backup", tmp_path / "fcc.dump").returncode == 0
    for task in ("pause", "activate", "stop"):  # The ACS sees commands that the backup knows nothing of.
        celery_client.ok(task, campaign="kansas")
    acs.wait_for("kansas", seq=4)
    for process in old:
        process.kill()

    configure(database_url=create_database())
    restored = fcc("restore", tmp_path / "fcc.dump", "--json")
    assert json.loads(restored.stdout) == {
        "ok": True,
        "campaigns": 1,
        "running": ["kansas"],
        "users": [],
        "tokens": [],
        "boxes": [],
    }
    spawn(EVERY_QUEUE, "beat")
    celery_client.ok("pause", campaign="kansas")
    celery_client.ok("activate", campaign="kansas")
    latest = celery_client.ok("status", campaign="kansas")["activations"][-1]["command_seq"]
    stop, activate = acs.wait_for("kansas", seq=latest - 1), acs.wait_for("kansas", seq=latest)
    assert (stop["type"], stop["activation_id"], stop["seq"] > 4) == ("STOP", first["activation_id"], True)
    celery_client.report("stopped", stop)
    celery_client.report("completed", activate)

    activations = celery_client.wait_for_state("kansas", "COMPLETED")["activations"]
    assert [(one["state"], one["results"]) for one in activations] == [("STOPPED", 1), ("COMPLETED", 0)]
    assert fcc("check").returncode == 0


@pytest.mark.parametrize("migrated", [False, True])
def test_all_comes_back_but_the_sequence_numbers(database, backup, empty, migrated):
    if migrated:
        db.migrate()
    assert restore(backup) == (1, ["kansas"], [], [], [])
    before, after = everything(database), everything(empty)
    assert {name for name in before if before[name] != after[name]} == {"campaigns", "audit"}
    assert sql(empty, "SELECT actor, action FROM audit") == [("test", "restore")]
    assert backup.stat().st_mode & 0o777 == 0o600


def test_commands_that_were_waiting_jump_too_and_keep_their_order(
    world, create_database, configure, tmp_path
):
    world.running()
    world.ask("pause")
    world.ask("activate")
    back_up(tmp_path / "fcc.dump")
    configure(database_url=create_database())
    restore(tmp_path / "fcc.dump")
    [(first, stop_seq)], [(second, activate_seq)] = world.deliver(), world.deliver()
    assert (first, second, activate_seq - stop_seq) == ("STOP", "ACTIVATE", 1)
    assert stop_seq > 1_000_000 and not world.broken()


def test_nothing_is_replaced(database, backup):
    before, file = everything(database), backup.read_bytes()
    with pytest.raises(Refusal, match="needs an empty database, and this one holds campaigns"):
        restore(backup)
    with pytest.raises(Refusal, match="exists already"):
        back_up(backup)
    assert (everything(database), backup.read_bytes()) == (before, file)


def test_users_and_tokens_are_not_replaced(world, backup, empty):
    db.migrate()
    world.call(accounts.add_token, NewToken(name="acs", role="reporter"))
    with pytest.raises(Refusal, match="this one holds users or tokens"):
        restore(backup)


def test_boxes_are_not_replaced(backup, empty):
    db.migrate()
    sql(empty, "INSERT INTO boxes (name, token_digest) VALUES ('box-1', 'abc')")
    with pytest.raises(Refusal, match="this one holds test boxes"):
        restore(backup)


def test_a_restore_ends_sessions_and_lists_who_has_access_again(
    world, create_database, configure, fcc_in_process, tmp_path
):
    world.call(accounts.add_user, NewUser(name="ana", role="admin", password="correct horse"))
    world.call(accounts.add_token, NewToken(name="acs", role="reporter"))
    world.sql("INSERT INTO boxes (name, token_digest) VALUES ('box-1', 'abc')")
    world.sql("INSERT INTO sessions VALUES ('a', 'ana', 'infinity'), ('b', NULL, 'infinity')")
    back_up(tmp_path / "fcc.dump")
    configure(database_url=create_database())
    said = fcc_in_process("restore", tmp_path / "fcc.dump").stdout
    assert "Users that work again: ana.\nTokens that work again: acs.\n" in said
    assert "Boxes that work again: box-1." in said
    assert world.sql("TABLE sessions") == []


def test_a_file_that_is_no_whole_backup_of_ours_restores_nothing(backup, empty, create_database, tmp_path):
    other = create_database()
    sql(other, "CREATE TABLE invoices (id int)")
    foreign = subprocess.run([bin_dir() / "pg_dump", "-Fc", other], capture_output=True, check=True).stdout
    whole = backup.read_bytes()
    for content, cause in [
        (b"name = 'kansas'", "is not a backup"),
        (whole[:200], "is damaged"),
        (whole[:-40], "is damaged"),
        (foreign, "another program's database"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(Refusal, match=cause):
            restore(tmp_path / "bad")
        assert sql(empty, "SELECT * FROM pg_tables WHERE schemaname = 'public'") == []
    assert restore(backup) == (1, ["kansas"], [], [], [])


@pytest.mark.slow
def test_the_embedded_server_is_started_for_a_restore_and_for_a_backup(backup, fcc, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.delenv("FCC_DATABASE_URL")
        patch.setenv("FCC_DATA_DIR", str(tmp_path / "new"))
        assert "`fcc up` has not run" in fcc("backup", tmp_path / "again.dump").stderr
        assert "Campaigns: 1." in fcc("restore", backup).stdout
        assert "Campaigns: 1." in fcc("backup", tmp_path / "again.dump").stdout


def test_a_backup_moves_between_schemas_and_leaves_other_applications_alone(
    world, database, create_database, configure, tmp_path
):
    world.ingest(result(world.running(), detail="COPY public.results"), {"type": " public.x"})
    back_up(tmp_path / "public.dump")
    shared = create_database()
    sql(shared, """CREATE SCHEMA "Our own"; CREATE TABLE alembic_version AS SELECT 'theirs' AS version_num""")
    sql(shared, f'ALTER DATABASE {shared.rpartition("/")[2]} SET search_path = "Our own", public')
    configure(database_url=shared)
    assert restore(tmp_path / "public.dump") == (1, ["kansas"], [], [], [])
    assert sql(shared, "SELECT * FROM public.alembic_version") == [("theirs",)]

    back_up(tmp_path / "own.dump")
    configure(database_url=(last := create_database()))
    assert restore(tmp_path / "own.dump") == (1, ["kansas"], [], [], [])
    before, after = everything(database), everything(last)
    assert {name for name in before if before[name] != after[name]} == {"campaigns", "audit"}
    assert world.ask("stop")["command_published"]
