"""A verdict as the figures that programs get, from `fcc verdict --json` and in an export's manifest."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import Any

from fcc_models.api import verdicts as api
from fcc_models.reports import Kind
from fcc_models.verdict import KINDS, Counts, Grade, grade_fields, shown
from fcc_workers.compliance.standards import threshold
from fcc_workers.compliance.tally import EXCLUDED, Results
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.reporting import differences
from fcc_workers.reporting.wording import figure


def response(verdict: Verdict) -> api.VerdictResponse:
    judgement, campaigns = verdict.judgement, verdict.campaigns
    study_areas = {each.study_area for each in campaigns}
    return api.VerdictResponse(
        campaign=verdict.name,
        campaigns=[each.name for each in campaigns],
        quarter=str(verdict.quarter),
        week=verdict.period.week_of,
        study_area=study_areas.pop() if len(study_areas) == 1 else None,
        archived=all(each.campaign.archived for each in campaigns),
        simulated=verdict.simulated,
        practice=verdict.practice,
        rehearsal=verdict.rehearsal,
        filed=verdict.filed,
        waiver=verdict.terms.waiver,
        pre_testing=verdict.terms.pre_testing,
        left_out=list(verdict.terms.left_out),
        inferred=any(each.inferred for each in campaigns),
        outlook=verdict.outlook,
        outcome=judgement.outcome,
        **grade_fields(judgement.measured),
        complete=verdict.complete,
        evenings=verdict.evenings,
        sample_size=verdict.sample_size,
        lacks=[lack.words() for lack in verdict.lacks],
        lack_details=verdict.lacks,
        worst_case=api.GradeFigures(**grade_fields(judgement.worst_case if verdict.begun else Grade())),
        download=_standard(verdict, "download"),
        upload=_standard(verdict, "upload"),
        latency=_standard(verdict, "latency"),
        locations=list(_locations(verdict)),
        missing_slots=list(_missing_slots(verdict)),
        lost_slots=list(_lost_slots(verdict)),
        causes=dict(verdict.tally.all_causes.most_common()),
        held_twice=verdict.tally.held_twice,
        complete_weeks=verdict.complete_weeks,
        judged_by=[
            api.JudgedBy.model_validate(
                {**dict(each.config), "campaign": each.name, "revision": each.judged_by.number}
            )
            for each in campaigns
        ],
        overrides=[override for each in campaigns for override in differences.overrides(each)],
        changes=[change for each in campaigns for change in differences.changes(each)],
        corrections=[
            api.Correction(campaign=each.name, revision=revision.number, at=revision.created_at)
            for each in campaigns
            for revision in each.campaign.corrections(verdict.quarter)
        ],
        other_quarters=[
            api.OtherQuarter(quarter=str(quarter), has_results=has_results)
            for quarter, has_results in verdict.other_quarters.items()
        ],
        witnessed=list(verdict.witnessed),
        warning_details=list(verdict.warnings),
    )


def _standard(verdict: Verdict, kind: Kind) -> api.StandardFigures:
    standard = verdict.judgement.standards[kind]
    return api.StandardFigures(
        **_figures(verdict, kind, verdict.totals[kind], verdict.tally.results_of(kind)),
        compliance=shown(standard.compliance),
        can_still_fail=max(0, standard.spare(count_lost=False)),
        out_of_reach=standard.out_of_reach,
        worst_case=api.WorstCase(
            compliance=shown(standard.worst_case) if verdict.begun else None,
            can_still_fail=max(0, standard.spare(count_lost=True)),
            overexcused=standard.counts.overexcused,
            too_brief=standard.counts.too_brief,
        ),
    )


def _locations(verdict: Verdict) -> Iterator[api.LocationFigures]:
    place_of = {location: place for place in verdict.places for location in place.locations}
    for (campaign, location), counts in verdict.by_location.items():
        place, kinds = place_of[location], dict[str, Any]()
        for kind in KINDS:
            results = verdict.tally.results.get((campaign, location, kind), Results())
            kinds[kind] = _figures(verdict, kind, counts[kind], results)
        yield api.LocationFigures(
            campaign=campaign,
            location_id=location,
            evenings=None if verdict.sparse else len(place.whole),
            replaces=(None, *place.locations)[place.locations.index(location)],
            **kinds,
        )


def _missing_slots(verdict: Verdict) -> Iterator[api.MissingSlots]:
    for (campaign, location, evening), counts in verdict.gaps.items():
        missing: dict[str, Any] = {kind: counts[kind].missing for kind in KINDS}
        yield api.MissingSlots(campaign=campaign, location_id=location, evening=evening, **missing)


def _lost_slots(verdict: Verdict) -> Iterator[api.LostSlots]:
    found: dict[tuple[str, str, date, str], dict[str, Any]] = defaultdict(lambda: dict.fromkeys(KINDS, 0))
    for cell in verdict.tally.cells:
        for cause, count in cell.causes.items():
            found[cell.campaign, cell.location_id, cell.evening or date.min, cause][cell.kind] += count
    for (campaign, location, evening, cause), lost in sorted(found.items()):
        yield api.LostSlots(campaign=campaign, location_id=location, evening=evening, cause=cause, **lost)


def _figures(verdict: Verdict, kind: Kind, counts: Counts, results: Results) -> dict[str, Any]:
    return counts._asdict() | {
        "missing": counts.missing,
        "counted": results.counted,
        "not_counted": {reason: results.excluded[reason] for reason in EXCLUDED},
        "above_advertised": results.above_advertised,
        "too_short": results.too_short,
        "mean": results.mean and figure(results.mean, kind, threshold(verdict.config, kind), 2),
    }
