"""Preflight and practice in the browser."""

from datetime import timedelta

from fcc_workers.services import job_runner
from tests.support import weeks
from tests.support.forms import submit, words

PAGE = "/campaign/readiness?name=kansas"
SAMPLE = [*weeks.sample("01", device="fast-1"), *weeks.sample("02", device="offline-2")]


def test_a_preflight_says_what_to_mend_until_the_campaign_changes(world, person, configure):
    configure(acs="simulated")
    world.create(locations=SAMPLE)
    page = person.get(PAGE)
    for _ in range(2):  # A double click.
        assert "Waiting for a worker" in words(submit(person, page, "Run preflight"))
    [(job,)] = world.sql("SELECT id FROM jobs")
    job_runner.run(job)
    done = words(person.get(PAGE))
    assert "1 of 2 locations ready" in done and "has been changed" not in done
    assert done.index("02 offline-2") < done.index("Check the router's power") < done.index("01 fast-1")

    world.wait(60)
    world.update(locations=SAMPLE[:1])
    assert "The campaign has been changed since" in words(person.get(PAGE))


def test_a_webhook_acs_is_offered_no_preflight(world, person, configure):
    configure(acs="webhook")
    world.create()
    page = words(person.get(PAGE))
    assert "it has no preflight" in page and "Run preflight" not in page


def test_a_practice_run_shows_its_progress_and_then_what_to_mend(world, person):
    world.create(locations=weeks.sample("01", "02", "03"))
    page, began = person.get(PAGE), world.now
    for _ in range(2):
        submit(person, page, "Start a practice run", {"minutes": "5"})
        world.wait(30)
    [(name,)] = world.sql("SELECT name FROM campaigns WHERE practice")
    world.deliver()
    world.report("started", campaign=name)
    assert '<progress max="100" value="20">' in person.get(PAGE).text

    world.spoilt = True  # These results have no activation.
    slots = [("download", 0), ("upload", 0), *(("latency", minute) for minute in range(5))]
    offline = {"status": "failed", "cause": "offline", "detail": "offline: no answer"}
    for location, changes in (("01", {}), ("02", offline), ("03", {"bytes": 1})):
        results = [weeks.result(kind, began + timedelta(minutes=n, seconds=5), location) for kind, n in slots]
        weeks.store([each | changes for each in results], name)
    world.wait(300)
    world.report("completed", campaign=name)
    done = words(person.get(PAGE))
    assert "1 of 3 locations ready" in done
    assert "Slots lost to “offline”: 7 Check the router's power" in done
    assert "Tests failed: download, upload" in done
    # A swap there would change the practice copy, and leave the campaign as it was.
    assert "Swap the router" not in words(person.get(f"/location?name={name}&id=02"))
    assert "File by" not in words(person.get(f"/verdict?name={name}&year={began.year}"))


def test_an_acs_file_that_cannot_be_read_is_named_and_is_no_crash(world, person, configure, tmp_path):
    world.create()
    configure(acs_file=tmp_path / "absent.toml")
    for address in (PAGE, "/campaign/change?name=kansas", "/new?copy=kansas"):
        assert "FCC_ACS_FILE: cannot read" in words(person.get(address))
