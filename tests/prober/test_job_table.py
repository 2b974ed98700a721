"""The job table, and its copy in the docs."""

from pathlib import Path
from runpy import run_path

from fcc_workers.prober.job_table import TABLE, Effect, Event, Step

DOCS = Path(__file__).parents[2] / "docs"


def test_the_docs_show_the_table_and_explain_every_event():
    page = (DOCS / "prober.md").read_text()
    assert page == run_path(str(DOCS / "make_prober.py"))["page"]()
    explained = page.partition("| Event | Means |")[2].partition("\n\n")[0]
    assert [event for event in Event if event not in explained] == []


def test_no_two_rows_compete_and_nothing_is_unused():
    pairs = [(step, row.event) for row in TABLE for step in row.steps]
    assert len(pairs) == len(set(pairs))
    assert {row.to for row in TABLE} == {step for step, _ in pairs} == set(Step)
    assert {row.event for row in TABLE} == set(Event)
    assert {effect for row in TABLE for effect in row.effects} == set(Effect)
