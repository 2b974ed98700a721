"""One workbook feeds several campaigns, and says which rows belong together."""

import pytest

from fcc_models.api.files import InspectSampleRequest
from fcc_models.refusal import Refusal
from fcc_workers.files.definition_file import read_definition
from fcc_workers.files.sample import read_sample
from fcc_workers.files.sample_warnings import tier_above_advertised
from fcc_workers.services.files import inspect_sample
from tests.support.actor import TESTER
from tests.support.files import named_file, xlsx

HEADER = ["Study Area Code", "Speed Tier", "Time Zone", "Location ID", "Subscriber ID", "Serial", "Address"]
ROWS = [
    [411001, "25/3", "Central", "01", "S1", "A", "1 Main St"],
    [411002, "1 Gbps/500 Mbps", "Central", "02", "S2", "B", "2 Main St"],
    [411001, "25 / 3", "central. ", "03", "S3", "C", "3 Main St"],
    [411001, "25/3", "Mountain", "04", "S4", "D", "4 Main St"],
]
DEFINITION = """
name = "ks"
timezone = "America/Chicago"
download_mbps = 25
upload_mbps = 3
targets = { download_url = "http://a.example/1", upload_url = "http://a.example/2", ping_host = "a.example" }
sample = "sample.xlsx"
"""


def read(where="{}", rows=ROWS, header=HEADER):
    file = named_file(f"{DEFINITION}sample_where = {where}", "ks.toml")
    return read_definition(file, named_file(xlsx([header, *rows])))


def ids(found):
    return [location.location_id for location in found.locations]


def test_sample_where_keeps_matching_rows_and_does_not_check_the_others():
    other = [411003, "25/3", "Central", "01", "#N/A", None]
    definition, warnings = read('{ SAC = 411001, "time zone" = "Central" }', [*ROWS, other])
    assert (ids(definition), warnings) == (["01", "03"], [])
    assert "sample_where" not in definition.stored()
    assert ids(read('{ Address = "2 main st" }').definition) == ["02"]


def test_a_sample_that_mixes_groups_is_read_whole_with_warnings():
    definition, warnings = read()
    assert ids(definition) == ["01", "02", "03", "04"]
    assert [warning.words().partition(". ")[0] for warning in warnings] == [
        "sample mixes locations of several study areas: 411001 (3), 411002 (1)",
        "sample mixes locations of several tiers: 25/3 (3), 1 Gbps/500 Mbps (1)",
        "sample mixes locations of several time zones: Central (3), Mountain (1)",
    ]


def test_a_definition_that_disagrees_with_its_rows_is_warned_of():
    def warnings(*cells):
        file = named_file(f'study_area = "411001"{DEFINITION}')
        found = read_definition(file, named_file(xlsx([HEADER, [*cells, "01", "S1", "A"]])))
        return [warning.words() for warning in found.warnings]

    assert warnings(411002, "250/3 Mbps", "MST") == [
        "ks: study_area is 411001, but its rows in sample say 411002.",
        "ks: the tier is 25/3, but its rows in sample say 250/3.",
        "ks: timezone is America/Chicago, but its rows in sample say MST.",
    ]
    assert warnings("411001 Prairie Tel", "25 Mbps / 3 Mbps", "US/Central") == []
    assert warnings(None, "Baseline", "Zone 2") == []


def test_a_row_that_no_campaign_would_take_and_a_speed_that_is_not_read_are_warned_of():
    header = [*HEADER, "Advertised Speed"]
    _, (left_out, ignored, *_) = read('{ SAC = "411002" }', [*ROWS, [None, *ROWS[0][1:]]], header)
    assert left_out.words().endswith("a cell that sample_where asks about is empty: 6.")
    assert "'Advertised Speed' that is ignored" in ignored.words()


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        (
            '{ SAC = "41101" }',
            "no row in which SAC is '41101' (the file has '411001', '411002')",
        ),
        (
            '{ SAC = "411002", TZ = "Mountain" }',
            "'411001' and 'Mountain', '411001' and 'central.', '411002'",
        ),
        ('{ County = "Ford" }', "lacks the column County"),
        ('{ SAC = ["411001"] }', "sample_where: must give columns and their text"),
        ('"411001"', "sample_where: must give columns and their text"),
    ],
)
def test_a_mistaken_sample_where_is_refused(where, cause):
    with pytest.raises(Refusal) as refused:
        read(where)
    assert cause in refused.value.message


def test_a_workbook_given_as_the_definition_is_told_apart():
    with pytest.raises(Refusal, match="names its workbook with sample = "):
        read_definition(named_file(xlsx([HEADER, *ROWS])))


def test_a_definition_and_its_sample_must_come_together():
    with pytest.raises(Refusal, match=r"sample\.xlsx was not given"):
        read_definition(named_file(DEFINITION))
    with pytest.raises(Refusal, match="sample: missing"):
        read_definition(named_file('sample_where = { SAC = "1" }'))


def test_a_tier_above_the_advertised_speeds_is_warned_of():
    header = [*HEADER, "Advertised Download", "Advertised Upload"]
    rows = [ROWS[0] + [10, 3], ROWS[1] + [25, 5], ROWS[2]]
    [warning] = tier_above_advertised(read(rows=rows, header=header).definition)
    assert warning.words() == (
        "ks: the tier's 25 Mbit/s download is above the advertised speed at 1 of 3 locations: 01 (10)."
    )


def test_replaces_is_given_only_where_the_cell_is_filled():
    content = "Location ID,Subscriber ID,Device,Replaces\n03,S3,C,02\n04,S4,D,\n05,S5,E,N/A"
    locations = read_sample(named_file(content)).locations()
    assert [location.get("replaces", "absent") for location in locations] == ["02", "absent", "absent"]


def test_inspecting_gives_columns_faults_and_groups_as_data():
    content = xlsx([["Kansas"], HEADER, *ROWS, [411001, "25/3", "Central", "05", "NULL", "E"]])
    found = inspect_sample(TESTER, InspectSampleRequest(sample=named_file(content)))
    assert found.header_row == 2
    assert [(column.header, column.read_as) for column in found.columns[-2:]] == [
        ("Serial", "Device"),
        ("Address", None),
    ]
    assert found.as_json()["faults"] == [
        {
            "row": 7,
            "column": "Subscriber ID",
            "cause": "NULL stands for a missing value, and is not an id",
            "cause_detail": {"code": "placeholder_as_id", "field": None, "values": {"value": "NULL"}},
        }
    ]
    assert [(g.study_area, g.download_mbps, g.upload_mbps, g.timezone, ids(g)) for g in found.groups] == [
        ("411001", 25, 3, "Central", ["01", "03"]),
        ("411002", 1000, 500, "Central", ["02"]),
        ("411001", 25, 3, "Mountain", ["04"]),
    ]
    assert (len(found.warnings), found.more_faults) == (3, False)
    assert "Main St" not in found.model_dump_json()
    for group in found.groups:
        request = InspectSampleRequest(sample=named_file(content), sample_where=group.sample_where)
        assert [ids(each) for each in inspect_sample(TESTER, request).groups] == [ids(group)]
