"""The job table."""

from fcc_workers.prober.effects import Effects
from fcc_workers.prober.job_table import TABLE, Effect, Event, Step


def test_no_two_rows_compete_and_nothing_is_unused():
    pairs = [(step, row.event) for row in TABLE for step in row.steps]
    assert len(pairs) == len(set(pairs))
    assert {row.to for row in TABLE} == {step for step, _ in pairs} == set(Step)
    assert {row.event for row in TABLE} == set(Event)
    assert {effect for row in TABLE for effect in row.effects} == set(Effect)


def test_every_effect_has_its_method():
    assert [effect for effect in Effect if not hasattr(Effects, effect.lower())] == []
