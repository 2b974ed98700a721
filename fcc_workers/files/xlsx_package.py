"""The zip of XML parts that an xlsx file is, with each part checked before openpyxl may read it.

openpyxl builds a whole row in memory, so a small file with millions of cells in one row would take gigabytes.
A streaming pass over the part refuses such a file first. It also finds the merged cells, which are listed
only after the last row.
"""

from collections import Counter
from typing import IO, Any
from xml.parsers import expat
from zipfile import ZipFile

from fcc_models.api.files import NamedFile
from fcc_models.refusal import Refusal
from fcc_workers.files.text import check_size

MAX_BYTES = 20_000_000
MAX_UNPACKED = 50_000_000
MAX_ROWS = 250_000  # With cells, in one sheet.
_MAX_PARTS = 10_000
_MAX_ELEMENTS = 3_000_000  # In all the parts that are read.
_MAX_ELEMENTS_AT_ONCE = 200_000  # In one row, or in a part that openpyxl reads whole, such as the styles.
_MAX_BY_TAG = {"sheet": 100, "row": 1_100_000, "si": 500_000, "mergeCell": 50_000}  # `si` is a shared string.
_STRICT_NAMESPACE = "http://purl.oclc.org/ooxml/"
_OTHER_FORMATS = {
    "content.xml": "OpenDocument (ods)",
    "xl/workbook.bin": "binary Excel (xlsb)",
    "Index/Document.iwa": "Apple Numbers",
}


class Package(ZipFile):
    def __init__(self, file: NamedFile) -> None:
        check_size(file, MAX_BYTES)
        super().__init__(file.stream)
        self.name = file.name
        self.merged_ranges: dict[str, list[str]] = {}  # Such as A2:A5, for each part that has been checked.
        self._elements, self._by_tag = 0, Counter[str]()
        if len(self.infolist()) > _MAX_PARTS:
            raise self._too_complex()
        for part, description in _OTHER_FORMATS.items():
            if part in self.namelist():
                raise Refusal("other_workbook_format", file=self.name, format=description)
        # zipfile unpacks no more than these sizes, even if they lie.
        if sum(member.file_size for member in self.infolist()) > MAX_UNPACKED:
            raise Refusal("unpacks_too_large", file=self.name, megabytes=MAX_UNPACKED // 10**6)

    def open(self, name: Any, *args: Any, **options: Any) -> IO[bytes]:
        if name not in self.merged_ranges:
            with super().open(name) as part:
                self.merged_ranges[name] = self._check(part)
        return super().open(name, *args, **options)

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        """openpyxl calls this for a part that it parses whole. It streams sheets and strings with `open`."""
        content = super().read(name, pwd)
        if content.count(b"<") - content.count(b"</") > _MAX_ELEMENTS_AT_ONCE:
            raise self._too_complex()
        return content

    def _too_complex(self) -> Refusal:
        return Refusal("workbook_too_complex", file=self.name)

    def _check(self, part: IO[bytes]) -> list[str]:
        """Refuse a part that is past a limit, and return its merged ranges."""
        merged: list[str] = []
        rows = in_row = 0

        def count(tag: str, attributes: dict[str, str]) -> None:
            nonlocal rows, in_row
            tag = tag.rpartition(" ")[2]
            in_row = 0 if tag in ("row", "si") else in_row + 1  # Shared strings are read one `si` at a time.
            rows += tag == "c" and in_row == 1
            self._elements += 1
            if tag in _MAX_BY_TAG:
                self._by_tag[tag] += 1
                if self._by_tag[tag] > _MAX_BY_TAG[tag]:
                    raise self._too_complex()
            if tag == "mergeCell":
                merged.append(attributes["ref"])
            if rows > MAX_ROWS:
                raise Refusal("too_many_sheet_rows", file=self.name, limit=MAX_ROWS)
            if in_row > _MAX_ELEMENTS_AT_ONCE or self._elements > _MAX_ELEMENTS:
                raise self._too_complex()

        def refuse_entities(*_: object) -> None:  # They can make a small part expand a hundredfold.
            raise self._too_complex()

        def refuse_strict(prefix: str, namespace: str | None) -> None:
            if (namespace or "").startswith(_STRICT_NAMESPACE):
                raise Refusal("strict_workbook", file=self.name)

        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartElementHandler = count
        parser.StartNamespaceDeclHandler = refuse_strict
        parser.StartDoctypeDeclHandler = refuse_entities
        parser.ParseFile(part)
        return merged
