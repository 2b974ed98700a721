"""Make a filing from a verdict, store it with its files, and read those back."""

import hashlib
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from tempfile import TemporaryFile
from typing import NamedTuple

from sqlalchemy import Connection, insert

from fcc_models.api.files import Manifest, NamedFile
from fcc_models.api.filings import Origin
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal
from fcc_models.tables import filing_files
from fcc_models.tables import filings as stored
from fcc_models.year import QuarterSummary
from fcc_workers import db
from fcc_workers.bulk import as_json
from fcc_workers.compliance import filings
from fcc_workers.compliance.filings import Filing
from fcc_workers.compliance.ledger import Ledger
from fcc_workers.compliance.summary import summarize
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.files.export import FILES, write_export

PART_BYTES = 4 * 2**20
_PARTS = "SELECT content FROM filing_files WHERE (filing_id, name) = (:filing, :name) ORDER BY part"


class FilingDraft(NamedTuple):
    """A filing that is written, but not yet stored."""

    quarter: Quarter
    summary: QuarterSummary
    manifest: Manifest
    contents: list[NamedFile]

    @property
    def digest(self) -> str:
        """Two filings are the same if they have the same two CSV files, outcome and figures."""
        return hashlib.sha256(as_json([self.manifest.files, *self.summary.figures]).encode()).hexdigest()


@contextmanager
def drafted(ledger: Ledger, verdict: Verdict) -> Iterator[FilingDraft]:
    """Write the files of a whole obligation's verdict, which last until the end of the block."""
    summary = summarize(ledger.tx, verdict)
    summary = summary.model_copy(
        update={"warnings": [], "results_left_out": results_left_out(ledger, verdict)}
    )
    manifest, contents = write_export(ledger.tx, verdict)
    with ExitStack() as stack:
        for file in contents:
            stack.enter_context(file.stream)
        yield FilingDraft(verdict.quarter, summary, manifest, contents)


def results_left_out(ledger: Ledger, verdict: Verdict) -> int:
    """Count the obligation's results that lie in the quarter, but not in the week that was judged."""
    if not verdict.period.week_of:
        return 0
    in_quarter = sum(each.results for each in ledger.whole(Period(verdict.quarter)).quarters)
    return max(0, in_quarter - sum(each.results for each in verdict.campaigns))


def store(ledger: Ledger, draft: FilingDraft, origin: Origin) -> Filing:
    """Store a filing, unless the same one is stored already."""
    tx, obligation_id = ledger.tx, ledger.obligation.id
    for earlier in filings.of_quarter(tx, obligation_id, draft.quarter):
        if earlier.digest == draft.digest and earlier.origin in (origin, "export"):
            return earlier
    keys = {"obligation_id": obligation_id, "quarter": str(draft.quarter), "origin": origin}
    values = {"created_at": ledger.now, "digest": draft.digest, "summary": draft.summary.model_dump_json()}
    filing = Filing(*tx.execute(insert(stored).values(keys | values).returning(*stored.c)).one())
    for file in draft.contents:
        for number, part in enumerate(iter(partial(file.stream.read, PART_BYTES), b"")):
            row = {
                "filing_id": filing.id,
                "name": file.name,
                "part": number,
                "content": zlib.compress(part, 3),
            }
            tx.execute(insert(filing_files), row)
    return filing


def stored_files(tx: Connection, filing: Filing) -> tuple[Manifest, list[NamedFile]]:
    """Return a filing's manifest, and its three files as temporary ones that the caller closes."""
    files = [NamedFile(name, TemporaryFile()) for name in FILES]  # noqa: SIM115
    for file in files:
        for (part,) in db.stream(tx, _PARTS, {"filing": filing.id, "name": file.name}, batch=1):
            file.stream.write(zlib.decompress(part))
        file.stream.seek(0)
    manifest = Manifest.model_validate_json(files[-1].stream.read())
    files[-1].stream.seek(0)
    return manifest, files


def present_digest(ledger: Ledger, filing: Filing) -> str:
    """Give the digest that exporting a filing's quarter or week would have now."""
    try:
        subject = ledger.whole(Period(Quarter.parse(filing.quarter), filing.summary.week))
        if not subject.quarters:
            return "no campaigns"
        with drafted(ledger, subject.judge(ledger.tx, ledger.now)) as draft:
            return draft.digest
    except Refusal as refusal:
        return refusal.notice.code
