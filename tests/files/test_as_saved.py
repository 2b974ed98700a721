"""Files as people save them."""

from datetime import date, datetime
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.chart import BarChart

from fcc_models.refusal import Refusal
from fcc_workers.files import cells, xlsx_package
from tests.support.files import read_locations

HEADER = ["HUBB Location ID*", "Address", "Subscriber ID*", "Serial Number", "Advertised Download (Mbps)"]
ROWS = [["0012", "1 Peña Rd", "Zoë-1", "SN1", "25"], ["13", "", "S2", "0042", ""]]
KEYS = "location_id", "subscriber_id", "device", "advertised_download_mbps", "advertised_upload_mbps"
EXPECTED = [("0012", "Zoë-1", "SN1", 25, None), ("13", "S2", "0042", None, None)]


def lines(rows=ROWS, separator=",", end="\r\n"):
    return "".join(separator.join(row) + end for row in [HEADER, *rows])


def read(path):
    return [tuple(map(location.get, KEYS)) for location in read_locations(path)]


def refusal(path):
    with pytest.raises(Refusal) as refused:
        read_locations(path)
    return refused.value.message.replace(f"{path}", "").splitlines()


@pytest.fixture
def file(tmp_path):
    def file(content):
        (tmp_path / "sample").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "sample"

    return file


@pytest.fixture
def xlsx(tmp_path):
    def xlsx(rows, edit=lambda book: None):
        book = Workbook()
        for row in rows:
            book.active.append(row)
        edit(book)
        book.save(tmp_path / "sample.xlsx")
        return tmp_path / "sample.xlsx"

    return xlsx


SAVED = {
    "clean": lines(),
    "bom": lines().encode("utf-8-sig"),
    "utf-16": lines(separator="\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + lines()).encode("utf-16-be"),
    "windows-1252": lines().encode("cp1252"),
    "windows-1252 far down": lines([[" " * 1000]] * 2000 + ROWS).encode("cp1252"),
    "sep line": "sep=;\r\n" + lines(separator=";"),
    "title": '"Sample" for Kansas, 2027\n\n' + lines(),
    "empty rows": lines([[""] * 5, ROWS[0], [], ROWS[1], [" "]]),
    "old mac": lines(end="\r"),
    "spaces": lines(separator=" , "),
    "quoted": lines([[f'"{cell}"' for cell in row] for row in ROWS], ";"),
    "reordered": "".join(",".join(row[::-1]) + "\n" for row in [[h.upper() for h in HEADER], *ROWS]),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_sample_reads_the_same_however_it_was_saved(file, way):
    assert read(file(SAVED[way])) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@given(st.text("aS1ÑñúéüßØ", min_size=1).map("S-{}-x".format))
@settings(max_examples=30, suppress_health_check=list(HealthCheck))
def test_ids_that_look_like_no_language_keep_their_letters(file, encoding, id):
    assert read(file(lines([["1", "", id, "D"]]).encode(encoding)))[0][1] == id


def test_an_xlsx_gives_the_ids_that_excel_shows(xlsx):
    def edit(book):
        book.active["A4"].number_format = "0000"
        book.active["XFD1048576"] = " "
        book.create_chartsheet("Chart", 0).add_chart(BarChart())
        book.active = book["Sheet"]
        book["Sheet"].print_area = "A1:E5"
        book.create_sheet("Read me", 0).append(["Notes"])

    rows = [["Sample"], [], HEADER, [12, "1 Peña Rd", "Zoë-1", "SN1", 25], [13.0, None, "S2", "0042"]]
    assert read(xlsx(rows, edit)) == EXPECTED


def test_what_excel_did_to_an_id_is_refused(xlsx):
    rows = [
        HEADER,
        [1234567890123456789, "", "S1", "A"],
        [2, "", "S2", "#N/A"],
        [3, "", date(2027, 3, 1), "C"],
    ]
    assert refusal(xlsx(rows)) == [
        ", row 2, column HUBB Location ID*: a spreadsheet made the number 1.23457E+18 of this id"
        ": enter it again, as text",
        ", row 3, column Serial Number: #N/A is a spreadsheet's error, not an id",
        ", row 4, column Subscriber ID*: a spreadsheet made the date 2027-03-01 00:00:00 of this id"
        ": enter it again, as text",
    ]


def test_faults_are_named_by_row_and_column_twenty_at_once(file):
    rows = [ROWS[0], ROWS[0], ["2", "", "=A1", "B"], ["3", "", "", "C"], ["4", "", "S", "SN1"]]
    faults = refusal(file(lines(rows + [["1.23457E+11", "", "S", f"D{n}"] for n in range(30)])))
    assert faults[:5] == [
        ", row 3, column HUBB Location ID*: duplicate '0012', first in row 2",
        ", row 3, column Serial Number: duplicate 'SN1', first in row 2",
        ", row 4, column Subscriber ID*: '=A1' would be a formula in a spreadsheet,"
        " and ids are filed unchanged",
        ", row 5, column Subscriber ID*: missing",
        ", row 6, column Serial Number: duplicate 'SN1', first in row 2",
    ]
    assert faults[19].startswith(", row 21, column HUBB Location ID*: a spreadsheet made the number")
    assert faults[20:] == ["These are the first 20; there may be more."]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("HUBB Location ID,Subscriber ID\n1,2\n", "row 1: the header lacks the column Device. Add a column"),
        ("Name,Street\n", "no header in the first 50 rows has the columns HUBB Location ID, Subscriber ID"),
        ("", "the file is empty"),
        ("Location ID,Subscriber ID,Device,Serial\n", "'Device' and 'Serial' could both be Device"),
        (lines([]), "no locations"),
        (lines([[str(n), "", "S", str(n)] for n in range(10_001)]), "limit of 10,000 locations"),
        (b"PK\x03\x04 cut short", "not a readable xlsx"),
        (b"\xd0\xcf\x11\xe0", "(xls) or password-protected Excel file: save it as xlsx or CSV"),
        (bytes(range(256)), "neither xlsx nor text"),
    ],
    ids=range(9),
)
def test_an_unusable_sample_is_refused_with_its_cause(file, content, cause):
    assert cause in refusal(file(content))[0]


def test_an_xlsx_that_unpacks_to_far_more_is_refused(xlsx):
    path = xlsx([HEADER, *ROWS])
    with ZipFile(path, "a", ZIP_DEFLATED, compresslevel=1) as packed:
        packed.writestr("xl/padding.xml", bytes(xlsx_package.MAX_UNPACKED))
    assert refusal(path) == [": unpacks to more than 50 MB"]


@pytest.mark.parametrize(
    "spelling",
    [
        "2027-01-13 18:03:01:120-06:00",
        "2027-01-13T18:03:01.12-0600",
        "2027-01-14t00:03:01,120999z",
        "2027/1/13 18:03:01.120 UTC-6",
        "1/13/2027 6:03:01.120 PM -06:00",
        "13.01.2027 18:03:01.120 -06:00",
        "Thu, 14 Jan 2027 00:03:01.120 GMT",
        "January 14, 2027 12:03:01.120 AM +00:00",
        "2027-01-13 20:33:01.120-03:30",
    ],
)
def test_the_usual_spellings_of_an_instant(spelling):
    assert cells.instant(spelling) == datetime.fromisoformat("2027-01-14T00:03:01.120Z")


def test_a_time_with_no_offset_needs_a_zone_and_must_be_clear_in_it():
    assert cells.instant("2027-01-13 18:03", "America/Chicago") == datetime.fromisoformat("2027-01-14T00:03Z")
    with pytest.raises(ValueError, match="where the clocks changed"):
        cells.instant("2027-11-07 01:30", "America/Chicago")


@pytest.mark.parametrize(
    ("read", "text", "value"),
    [
        *[
            (cells.whole, text, 48_000_000)
            for text in ("48,000,000", "48.000.000", "48 000 000", "48000000.0")
        ],
        *[(cells.milliseconds, text, 23.4) for text in ("23.4", "23,4", "23.4 ms", "2.34E+01")],
        *[(cells.mbps, text, 1500) for text in ("1500", "1500 Mbps", "1.5 Gbit/s", "1,500.0", "1\xa0500")],
    ],
)
def test_the_usual_spellings_of_a_number(read, text, value):
    assert read(text) == value


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (cells.instant, "01/11/2027 18:00:00-06:00", "could be 2027-01-11 or 2027-11-01"),
        (cells.instant, "2027-01-11 18:00:00", "no UTC offset"),
        (cells.instant, "2027-01-11 18:00:00:5-06:00", "could end in 5 or 500 ms"),
        (cells.instant, "2027-02-30 18:00:00Z", "not a date"),
        (cells.whole, "4.8E+07", "a spreadsheet rounded this"),
        (cells.whole, "1.000", "not a whole number"),
        (cells.whole, "-1", "not a whole number"),
        (cells.milliseconds, "1,234", "could be 1234 or 1.234"),
        (cells.milliseconds, "nan", "not a number"),
        (cells.mbps, "25 MB/s", "not a number"),
    ],
)
def test_what_could_be_read_two_ways_or_none_is_refused(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)
