"""A cell is read as the spreadsheet shows it, or is refused by row and column."""

import pytest

from fcc_models.refusal import Refusal
from fcc_workers.files.sample import read_sample
from tests.support.files import NAMESPACE, named_file, raw_xlsx, rewritten, xlsx

IDS = ["Location ID", "Subscriber ID", "Device"]
SPEEDS = [*IDS, "Advertised Download", "Advertised Upload"]


def read(content, key):
    sample = read_sample(named_file(content))
    assert sample.faults == []
    return [location.get(key) for location in sample.locations()]


def faults(content):
    return [(fault.row, fault.column, fault.cause) for fault in read_sample(named_file(content)).faults]


def refusal(content):
    with pytest.raises(Refusal) as refused:
        read_sample(named_file(content))
    return refused.value.message


SHOWN = [
    (417, "000-0000", "000-0417"),
    (417, r"000\-0000", "000-0417"),
    (417, '"S"0000', "S0417"),
    (417, r"\S0000", "S0417"),
    (417, "000000;@", "000417"),
    (417, '[Blue]0000"-A;B"_);(0)', "0417-A;B"),
    (417, "[$-409]00000", "00417"),
    (417, '"S"General', "S417"),
    (417, "@", "417"),
    ("417", '"S"@', "S417"),
    ("417", "000000", "417"),
    (123456789, "00-000", "123456-789"),
    (7855550100, "(###) ###-####", "(785) 555-0100"),
    (123456789012345, "General", "123456789012345"),
    (1000001, "#,##0.00", "1000001"),
    (True, "General", "TRUE"),
    (417.1, "0000.00", "0417.10"),
]


def test_an_id_is_what_its_number_format_shows():
    rows = [[n, value, n] for n, (value, _, _) in enumerate(SHOWN)]
    formats = {f"B{n}": number_format for n, (_, number_format, _) in enumerate(SHOWN, 2)}
    assert read(xlsx([IDS, *rows], **formats), "subscriber_id") == [shown for _, _, shown in SHOWN]


@pytest.mark.parametrize("number_format", ["[<=9999999]###-####;(###) ###-####", "0%", "0,", "# ?/?", ";;;"])
def test_a_format_that_cannot_be_read_is_refused_only_in_a_column_that_is_read(number_format):
    content = xlsx([[*IDS, "Phone"], [1, 417, 1, 417], [2, 2, 2, 417]], B2=number_format, D3=number_format)
    cause = f"its number format {number_format} cannot be read: enter it again, as text"
    assert faults(content) == [(2, "Subscriber ID", cause)]


def test_an_id_shown_in_scientific_notation_is_refused():
    ((_, _, cause),) = faults(xlsx([IDS, [1, 123457000000, 1]], B2="0.00E+00"))
    assert "made the number 1.23457E+11" in cause


def test_an_id_that_became_a_time_of_day_is_refused():
    ((_, _, cause),) = faults(xlsx([IDS, [1, 0.5, 1]], B2="h:mm"))
    assert "made the time 12:00:00" in cause


def test_thousands_of_kbps_are_no_sign_of_decimal_commas():
    content = f'{",".join(IDS)},Advertised Download Kbps,Advertised Upload\n1,1,1,"25,000",1.544'
    assert read(content, "advertised_upload_mbps") == [1.544]


def test_escapes_in_a_cell_are_undone_once():
    strings = ["S1_x000D_", "S_x005F_x0041_", "Ax005F_", "S_x000D_4"]
    rows = [f'<row><c><v>{n}</v></c><c t="s"><v>{n}</v></c><c><v>{n}</v></c></row>' for n in range(4)]
    assert read(raw_xlsx(IDS, "".join(rows[:3]), strings), "subscriber_id") == ["S1", "S_x0041_", "Ax005F_"]
    assert faults(raw_xlsx(IDS, rows[3], strings)) == [
        (2, "Subscriber ID", r"'S\r4' holds a control or invisible character")
    ]
    assert read(xlsx([IDS, [1, "S1_x000D_", 1]]), "subscriber_id") == ["S1"]
    assert "left over from a line break" in faults(",".join(IDS) + "\n1,S1_x000D_,1")[0][2]


def test_a_formula_needs_a_saved_value():
    cause = "a formula with no saved value: open the file in a spreadsheet, and save it again"
    content = xlsx([SPEEDS, [1, 1, 1], ["=A2+1", "=B2+1", "=C2+1"], [3, 3, 3, "=5*5"]])
    assert faults(content) == [*((3, column, cause) for column in IDS), (4, "Advertised Download", cause)]
    saved, empty = "<c><f>6+1</f><v>7</v></c>", '<c t="str"><f>""</f><v></v></c>'
    assert read(raw_xlsx(IDS, f"<row>{saved * 3}</row><row>{empty * 3}</row>"), "location_id") == ["7"]


def test_a_speed_merged_down_holds_for_each_row_and_one_merged_across_is_refused():
    rows = [["Kansas"], SPEEDS, [1, 1, 1, 25, 3], [2, 2, 2], [], [3, 3, 3], [4, 4, 4]]
    assert read(xlsx(rows, merge=["A1:E1", "D3:D6"]), "advertised_download_mbps") == [25, 25, 25, None]
    assert faults(xlsx(rows, merge=["D3:E3"])) == [
        (3, "Advertised Upload", "merged with the cell to its left: unmerge them, and fill in each")
    ]


@pytest.mark.parametrize(
    ("header", "cell", "number_format"),
    [
        ("Advertised Download (Kbps)", 25000, "#,##0"),
        ("Advertised download speed in kbit/s", "25 Mbps", "General"),
        ("Advertised Download (Kbps)", "25,000", "@"),
        ("Advertised Download (Kbps)", "25.000", "@"),
        ("Advertised DL Gbps", 0.025, "General"),
        ("Advertised Download", 25000, '0" Kbps"'),
        ("Advertised Download", "25\N{NO-BREAK SPACE}Mbps", "General"),
    ],
)
def test_a_speed_has_its_own_unit_or_else_its_headers(header, cell, number_format):
    assert read(xlsx([[*IDS, header], [1, 1, 1, cell]], D2=number_format), "advertised_download_mbps") == [25]


@pytest.mark.parametrize("word", ["N/A", "n/a", "nan", "NaN", "NULL", "null", "None", "TBD", "?"])
def test_a_word_for_no_value_is_not_an_id(word):
    content = f"{','.join(IDS)}\n{word},1,1\n2,{word},2\n3,3,{word}"
    cause = f"{word} stands for a missing value, and is not an id"
    # In the last column it means that the location has no device.
    assert faults(content) == [(row, column, cause) for row, column in enumerate(IDS[:2], 2)]


def test_notes_beside_the_table_are_ignored_but_a_row_without_its_ids_is_not():
    rows = [
        [None, None, *IDS, "Address"],
        ["see", None, 1, 1, 1, "", None, "call first"],
        ["x"] + [None] * 6 + ["y"],
    ]
    assert read(xlsx(rows), "location_id") == ["1"]
    assert read(f"{','.join(IDS)},,Notes\n1,1,1,,call first\n,,,,checked\n", "location_id") == ["1"]
    assert faults(xlsx([*rows, [None] * 5 + ["1 Main St"]])) == [(4, column, "missing") for column in IDS[:2]]


def test_other_formats_are_named_with_how_to_save_them():
    plain, strict = xlsx([IDS, [1, 1, 1]]), "http://purl.oclc.org/ooxml/spreadsheetml/main"
    assert refusal(rewritten(plain, lambda _, xml: xml.replace(NAMESPACE, strict))) == (
        "sample: a Strict Open XML file: save it as an ordinary Excel Workbook or as CSV"
    )
    assert refusal(rewritten(plain, lambda _, xml: "", {"content.xml": "<a/>"})) == (
        "sample: its format is OpenDocument (ods): save it as xlsx or CSV"
    )


def test_a_row_of_twelve_million_cells_is_refused():
    assert "too many cells" in refusal(raw_xlsx(IDS, f"<row>{'<c/>' * 12_000_000}</row>"))


def test_a_million_rows_at_the_last_column_are_refused():
    rows = "".join(f'<row><c r="XFD{n}"><v>1</v></c></row>' for n in range(2, 1_000_002))
    assert "more than the limit of 250,000 rows" in refusal(raw_xlsx(IDS, rows))
