"""Small files that would take minutes or gigabytes to read, and the largest ones that users bring."""

import re

import pytest

from fcc_models.definition import MAX_LOCATIONS
from fcc_models.refusal import Refusal
from fcc_workers.files.definition_file import read_definition
from fcc_workers.files.sample import read_sample
from tests.support.files import named_file, raw_xlsx, rewritten, xlsx

COLUMNS = ["Location ID", "Subscriber ID", "Device"]
HEADER = ",".join(COLUMNS) + "\n"
DEFINITION = """name = "ks"  # Not a table: [[a.b.c.d.e.f.g.h.i.j.k.l]]
study_area = 'Peña.a.b.c.d.e.f.g.h.i.j.k'
timezone = "America/Chicago"
download_mbps = 25
upload_mbps = 3
targets = { download_url = "http://a.example/1", upload_url = "http://a.example/2", ping_host = "a.example" }
"""
LOCATION = """
[[locations]]
location_id = "{0}"
subscriber_id = "S-{0}"
device = "00259E-HG8245-{0:016}"
advertised_download_mbps = 100.0
advertised_upload_mbps = 20.0
"""


def code(read, content, *arguments):
    with pytest.raises(Refusal) as refused:
        read(named_file(content), *arguments)
    return refused.value.notice.code


def test_the_largest_definition_is_read():
    content = DEFINITION + "".join(map(LOCATION.format, range(MAX_LOCATIONS)))
    assert len(read_definition(named_file(content)).definition.locations) == MAX_LOCATIONS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_definition_reads_alike_in_each_encoding(encoding):
    content = (DEFINITION + LOCATION.format(1)).replace("\n", "\r\n").encode(encoding)
    assert read_definition(named_file(content)).definition.study_area.startswith("Peña.")


@pytest.mark.parametrize(
    ("start", "repeated", "times", "refusal"),
    [
        ("", "a.", 15_000, "toml_too_deep"),
        ("[", "'a' . ", 15_000, "toml_too_deep"),
        ("a = ", "[", 5000, "toml_too_deep"),
        ("a = ", "{a = ", 5000, "toml_too_deep"),
        ("", "[[a]]\n", 60_000, "toml_too_many_entries"),
        ("a = [", "1,", 500_000, "toml_too_many_entries"),
        ("a = ", "1", 100_000, "toml_word_too_long"),
        ("", "", 0, "empty_file"),
        ("a =", "\xa0", 1, "pasted_character"),
        ("", "#", 5_000_001, "file_too_large"),
    ],
)
def test_toml_that_cannot_be_read_or_is_past_a_limit_is_refused(start, repeated, times, refusal):
    assert code(read_definition, start + repeated * times) == refusal


@pytest.mark.parametrize(
    ("repeated", "times", "refusal"),
    [
        ("\n", 19_000_000, "too_many_empty_rows"),
        ("a", 2_000_000, "row_too_long"),
        ('"\n"' + "," * 1000, 2000, "row_too_long"),
        ("1\n", 100_001, "too_many_sample_rows"),
    ],
    ids=range(4),
)
def test_a_csv_past_a_limit_is_refused(repeated, times, refusal):
    assert code(read_sample, "SAC," + HEADER + repeated * times, {"SAC": "2"}) == refusal


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<worksheet", '<!DOCTYPE a [<!ENTITY b "c">]><worksheet'),
        ("</sheets>", "<sheet/>" * 100 + "</sheets>"),
        ("</cellXfs>", ("<xf/>" * 1000 + "<si/>") * 201 + "</cellXfs>"),
    ],
    ids=["entities", "sheets", "styles"],
)
def test_a_workbook_past_a_limit_is_refused(old, new):
    workbook = rewritten(xlsx([COLUMNS, ["1", "S", "D"]]), lambda _, xml: xml.replace(old, new))
    assert code(read_sample, workbook) == "workbook_too_complex"


def test_a_sheet_that_is_listed_many_times_is_read_once():
    workbook = rewritten(
        xlsx([COLUMNS, ["1", "S", "D"]]), lambda _, xml: re.sub("<sheet [^>]*>", lambda tag: tag[0] * 99, xml)
    )
    assert len(read_sample(named_file(workbook)).locations()) == 1


def test_an_empty_cell_keeps_its_place_among_cells_without_addresses():
    value = '<c t="s"><v>0</v></c>'
    rows = f"<row>{value}<c/>{value * 2}<c/><c/></row>"
    sample = read_sample(named_file(raw_xlsx([COLUMNS[0], "Notes", *COLUMNS[1:]], rows, ["A"])))
    assert sample.locations() == [{"location_id": "A", "subscriber_id": "A", "device": "A"}]


def test_a_file_of_nothing_but_unknown_keys_is_refused_without_a_look_at_each():
    assert code(read_definition, "".join(f"key{n} = 1\n" for n in range(20_000))) == "too_many_faults"


def test_a_huge_cell_is_a_fault_only_in_a_column_that_is_read():
    short, huge = '<c t="s"><v>0</v></c>', '<c t="s"><v>1</v></c>'
    rows = f"<row>{short * 3}{huge}</row><row>{huge * 4}</row>"
    sample = read_sample(named_file(raw_xlsx([*COLUMNS, "Notes"], rows, ["A", "x" * 5000])))
    assert len(sample.locations()) == 1
    assert [(fault.row, fault.cause_detail.code) for fault in sample.faults] == [(3, "cell_too_long")] * 3
