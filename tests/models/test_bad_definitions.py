import pytest

from fcc_models.api.campaigns import Activate
from fcc_models.api.definitions import Definitions
from fcc_models.api.reports import Reports
from fcc_models.definition import Definition
from fcc_models.refusal import Refusal, parse
from tests.support.world import definition

[LOCATION] = definition()["locations"]


def refusal(model, value):
    with pytest.raises(Refusal) as raised:
        parse(model, value)
    assert raised.value.error == "invalid"
    assert raised.value.message.isprintable()
    return raised.value.message


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time\nzone": "UTC"}, r"time\nzone: unknown key"),
        ({"rules": {"latency": 1}}, "rules.latency: unknown key"),
        ({"timezone": "Central"}, "timezone: unknown time zone 'Central'"),
        ({"name": "two words"}, "name: not written as it must be: use only letters from A to Z"),
        ({"name": "line\n"}, "name: "),
        ({"name": "n" * 101}, "name: String should have at most 100"),
        ({"profile": "caf"}, "profile: "),
        ({"download_mbps": "25"}, "download_mbps: "),
        ({"download_mbps": True}, "download_mbps: "),
        ({"cadence": {"window_seconds": 0}}, "cadence.window_seconds: "),
        ({"schedule": {}}, "schedule: give either week_of or cron"),
        (
            {"schedule": {"week_of": "2027-03-29"}},
            "schedule.week_of[0]: the week from 2027-03-29 ends on 2027-04-04",
        ),
        ({"schedule": {"cron": "0 18 30 2 *"}}, "schedule.cron: '0 18 30 2 *' never fires"),
        ({"schedule": {"cron": "0 0 18 * * *"}}, "schedule.cron: six fields need * for the hour"),
        (
            {"schedule": {"cron": "0 18 1 1 *", "from": "2027-02-01", "until": "2027-12-31"}},
            "schedule.cron: never fires",
        ),
        (
            {"schedule": {"cron": "0 18 * * *", "from": "2027-01-11T18:00"}},
            "schedule.from: 2027-01-11T18:00:00 has no UTC",
        ),
        ({"locations": []}, "locations: List should have at least 1"),
        ({"locations": [LOCATION] * 2}, "locations: duplicate location_id '1000001'"),
        ({"locations": [LOCATION] * 10_001}, "locations: List should have at most 10000"),
        ({"locations": [{**LOCATION, "device": "a\0"}]}, "locations[0].device: "),
        (
            {"locations": [{**LOCATION, "subscriber_id": "=1+1"}]},
            "locations[0].subscriber_id: '=1+1' would be a formula",
        ),
    ],
)
def test_a_wrong_definition_gets_one_line_naming_the_key(change, message):
    assert refusal(Definition, definition(**change)).startswith(message)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (Activate, {}, "campaign: missing"),
        (Activate, {"campain": "a"}, "campain: unknown key"),
        (Activate, {"campaign": "a", "at": "2027-01-11T18:00"}, "at: 2027-01-11T18:00:00 has no UTC offset"),
        (
            Activate,
            {"campaign": "a", "at": "2027-01-11T18:00Z", "now": True},
            "now, at: give one or the other",
        ),
        (Definitions, {"definitions": [definition()] * 2}, "definitions: duplicate name 'kansas'"),
        (Definitions, {"definitions": [definition()] * 1001}, "definitions: List should have at most 1000"),
        (Reports, {"reports": [{}] * 10_001}, "reports: List should have at most 10000"),
    ],
)
def test_a_wrong_request_does_too(model, arguments, message):
    assert refusal(model, arguments).startswith(message)
