"""Files as users bring them, built in memory."""

from io import BytesIO
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook

from fcc_models.api.files import NamedFile
from fcc_workers.cli.local_files import open_file
from fcc_workers.files.sample import read_sample
from fcc_workers.files.sheet import refuse_faults

NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def named_file(content, name="sample"):
    return NamedFile(name, BytesIO(content if isinstance(content, bytes) else content.encode()))


def read_locations(path):
    """Read a sample as a definition does, refusing it if any row is bad."""
    with open_file(path) as file:
        sample = read_sample(file)
    refuse_faults([(file.name, fault) for fault in sample.faults])
    return sample.locations()


def xlsx(rows, merge=(), **formats):
    """Build a workbook. `formats` gives number formats by cell, such as A2="0000"."""
    book, saved = Workbook(), BytesIO()
    for row in rows:
        book.active.append(row)
    for cell, number_format in formats.items():
        book.active[cell].number_format = number_format
    for cells in merge:
        book.active.merge_cells(cells)
    book.save(saved)
    return saved.getvalue()


def rewritten(workbook, change, added=None):
    """Repack a workbook with `change(name, xml)` applied to each part, and with the `added` parts."""
    saved = BytesIO()
    with ZipFile(BytesIO(workbook)) as old, ZipFile(saved, "w", ZIP_DEFLATED, compresslevel=1) as new:
        parts = {name: change(name, old.read(name).decode()) for name in old.namelist()}
        for name, xml in (parts | (added or {})).items():
            new.writestr(name, xml)
    return saved.getvalue()


def raw_xlsx(header, rows_xml, strings=()):
    """Build a workbook whose rows are given as XML. Its shared strings are stored with no more escaping."""
    content_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/strings.xml" ContentType="{content_type}"/><Override '
    table = "".join(f"<si><t>{escape(text)}</t></si>" for text in strings)
    return rewritten(
        xlsx([header]),
        lambda _, xml: xml.replace("</sheetData>", rows_xml + "</sheetData>").replace(
            "<Override ", listed, 1
        ),
        {"xl/strings.xml": f'<sst xmlns="{NAMESPACE}">{table}</sst>'},
    )
