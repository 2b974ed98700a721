"""The promises. Each check yields what breaks its promise, and uses none of the engine's code."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from tests.faults import boxes, neighbours
from tests.faults.system import SETTINGS
from tests.faults.workload import CAMPAIGNS, EVENING_OPENED, EVENINGS, PERIOD, SLOT_SECONDS, STEADY

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
AT_THE_ACS = ("DISPATCHING", "RUNNING")
PUBLISHES = {"DISPATCHING": "ACTIVATE", "STOPPING": "STOP"}
GRACES = timedelta(seconds=sum(float(SETTINGS[f"FCC_{name}_GRACE_SECONDS"]) for name in ("OVERRUN", "STOP")))
# Far less than the frozen ACSs' calls would take, if they held the bridge's processes in turn.
LONGEST_WAIT_SECONDS = 6


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def everything_recovered_and_drained_by_itself(records):
    yield from records.log.stuck
    if unanswered := [call for call in records.requests + (records.reports or []) if not call.answers]:
        yield f"{len(unanswered)} requests and reports were never answered"


def every_answered_request_took_effect_once(records):
    caused = grouped(records.history, lambda row: row.cause.partition(", request ")[2])
    for call in records.requests:
        id, rows = call.arguments["request_id"], caused[call.arguments["request_id"]]
        yield from (f"{id} raised {error}" for error in call.errors)
        for answer in call.answers:
            if not answer.items() >= call.answers[0].items():  # An upgrade may add keys.
                yield f"{id} was answered {call.answers[0]}, then {answer}"
            moves = [(r.event.split("_")[0].lower(), r.to_state) for r in rows if not r.activation_id]
            if moves != ([(call.task, answer["state"])] if answer["ok"] else []):
                yield f"{id} was answered {answer}, but the history has {moves}"
            published = any(row.activation_id and row.to_state in PUBLISHES for row in rows)
            if published != answer.get("command_published", False):
                yield f"{id} was answered {answer}, but published is {published}"


def every_transition_began_where_the_last_ended(records):
    for (campaign, id), rows in grouped(records.history, lambda r: (r.campaign, r.activation_id)).items():
        for last, row in pairwise(rows):
            if row.from_state != last.to_state:
                yield f"{id or campaign} was {last.to_state}, but {row.event} found it {row.from_state}"
    # A tick that breaks a constraint is rolled back and tried again, which leaves no other trace.
    yield from (line for line in records.postgres_log.splitlines() if "ERROR" in line and "violates" in line)


def every_command_arrived_or_is_recorded_as_expired(records):
    ordered = Counter(
        (r.activation_id, PUBLISHES[r.to_state]) for r in records.history if r.to_state in PUBLISHES
    )
    written = Counter((command.activation_id, command.type) for command in records.commands)
    yield from (f"history and outbox differ on {key}" for key in (ordered - written) + (written - ordered))

    heard = _heard(records)
    yield from (f"the ACS got {key}, which was never committed" for key in heard.keys() - written.keys())
    ends = {activation.id: activation.ends_at for activation in records.activations}
    outcomes = {(command.activation_id, command.type): command.outcome for command in records.commands}
    for command in records.commands:
        id, about = command.activation_id, f"{command.type} {command.seq} of {command.campaign}"
        if command.outcome == "expired":
            had_grace = command.type == "STOP" and outcomes.get((id, "ACTIVATE")) != "expired"
            if command.done_at < ends[id] + had_grace * GRACES:
                yield f"{about} expired early"
        elif (got := heard.get((id, command.type), "never got")) != command.outcome:
            yield f"{about} is {command.outcome or 'waiting'}, and the ACS {got} it"


def _heard(records):
    """What the ACS did with each command, by its own account."""
    if records.arrivals is None:
        seqs = {id: row.seq for id, row in records.probed.items()}
        taken = [c for c in records.commands if c.seq <= seqs.get(c.activation_id, 0)]
        return {(command.activation_id, command.type): "accepted" for command in taken}
    return {
        (a.command["activation_id"], a.command["type"]): "refused" if a.refused else "accepted"
        for a in records.arrivals
    }


def no_stop_arrived_before_its_activate(records):
    yield from (f"the prober has only the STOP of {id}" for id, row in records.probed.items() if not row.plan)
    activated = set()
    for command in (arrival.command for arrival in records.arrivals or []):
        if command["type"] == "ACTIVATE":
            activated.add(command["activation_id"])
        elif command["activation_id"] not in activated:
            yield f"STOP {command['seq']} of {command['campaign']}"


def no_campaign_had_two_live_activations(records):
    live = defaultdict(set)
    for row in (row for row in records.history if row.activation_id):
        (set.add if row.to_state in AT_THE_ACS else set.discard)(live[row.campaign], row.activation_id)
        if len(live[row.campaign]) > 1:
            yield f"{row.campaign} at {row.at:%T}, by its history"
    for arrival in records.arrivals or []:
        if len(arrival.running) > 1:
            yield f"{arrival.command['campaign']} at {arrival.at:%T}, at the ACS"


def every_window_ran_once_or_is_recorded_as_missed(records):
    activations = grouped(records.activations, lambda activation: activation.campaign)
    passes = {(row.campaign, row.at) for row in records.history if "passes over" in (row.detail or "")}
    for name in (campaign["name"] for campaign in STEADY):
        for last, following in pairwise(activations[name]):
            step = following.ends_at - last.ends_at
            if step != PERIOD and not (step > PERIOD and (name, last.finished_at) in passes):
                yield f"{name} went from the window ending {last.ends_at:%T} to {following.ends_at:%T}"
    for one in records.activations:
        if one.state == "MISSED" and one.finished_at < one.ends_at:
            yield f"{one.campaign} gave up the window ending {one.ends_at:%T} while it was open"


def measuring_resumed_within_the_same_window(records):
    window_ends = EVENING_OPENED + timedelta(seconds=EVENINGS[0]["cadence"]["window_seconds"])
    activations = [one for one in records.activations if one.ends_at == window_ends]
    in_window = {one.id for one in activations}
    measured = grouped(
        (r for r in records.results if r.status == "ok" and r.activation_id in in_window),
        lambda r: r.campaign,
    )
    for name in (campaign["name"] for campaign in EVENINGS):
        latest = max((result.started_at for result in measured[name]), default=EPOCH)
        for ended in records.log.bursts_ended:
            if latest < ended:
                yield f"{name} measured nothing after the faults that ended at {ended:%T}"
        for last, following in pairwise([*(one for one in activations if one.campaign == name), None]):
            if last.stop_reason in ("ACS_ERROR", "START_TIMEOUT") and not (following and following.rejoin):
                yield f"{name} did not rejoin its window after {last.id} failed"


def every_answered_result_is_stored_once(records):
    def key(activation_id, location_id, started_at, latency_ms, **_):
        return activation_id, location_id, datetime.fromisoformat(str(started_at)), latency_ms

    def results(calls):
        return {key(**r) for call in calls for r in call.arguments["reports"] if r["type"] == "result"}

    stored = Counter(key(**row._asdict()) for row in records.results)
    answered, sent = results(call for call in records.reports if call.answers), results(records.reports)
    yield from (f"{result} is stored {stored[result]} times" for result in answered if stored[result] != 1)
    yield from (f"{result} is stored, but was never sent" for result in stored.keys() - sent)
    yield from (f"a report raised {error}" for call in records.reports for error in call.errors)


def every_slot_has_one_result(records):
    activations = {activation.id: activation for activation in records.activations}
    filled = Counter(
        (r.campaign, r.location_id, r.kind, _slot(activations[r.activation_id], r.kind, r.started_at))
        for r in records.results
    )
    yield from (f"{slot} has {count} results" for slot, count in filled.items() if count > 1)

    # By any activation of the campaign, because one that is resumed takes up a slot where it was left.
    results = grouped(records.results, lambda result: (result.campaign, result.location_id, result.kind))
    for activation in (activations[id] for id in records.probed):
        for location in CAMPAIGNS[activation.campaign]["locations"]:
            for kind in SLOT_SECONDS:
                probe = activation.campaign, location["location_id"], kind
                taken = _taken_until(activation, kind, results[probe], activations)
                for start, end in _slots(activation, kind):
                    if start > taken and not any(start <= r.started_at < end for r in results[probe]):
                        yield f"{probe} has no result for {start:%T.%f} in {activation.id}"


def _taken_until(activation, kind, results, activations):
    """An earlier activation measures until its STOP arrives, in slots that need not line up with these."""

    def of_such_a_one(result):
        other, at = activations[result.activation_id], result.started_at
        return other.ordinal < activation.ordinal and _slot(other, kind, at) != _slot(activation, kind, at)

    since_its_start = (result for result in results if result.started_at >= activation.starts_at)
    return max((result.started_at for result in filter(of_such_a_one, since_its_start)), default=EPOCH)


def _slot(activation, kind, instant):
    """Counted from the opening of the window that the activation starts in or resumes, else its start."""
    campaign, start = CAMPAIGNS[activation.campaign], activation.starts_at
    length = timedelta(seconds=campaign["cadence"]["window_seconds"])
    into = start - EVENING_OPENED if campaign in EVENINGS else (start - EPOCH) % PERIOD
    if not campaign["schedule"]:
        start = activation.ends_at - length
    elif into < length:
        start -= into
    return instant - (instant - start) % timedelta(seconds=SLOT_SECONDS[kind])


def _slots(activation, kind):
    """Those that were over when the activation ended or was stopped."""
    start, every = _slot(activation, kind, activation.starts_at), timedelta(seconds=SLOT_SECONDS[kind])
    over = min(activation.ends_at, activation.stopped_at or activation.finished_at or activation.starts_at)
    while start < over and (end := min(start + every, activation.ends_at)) <= over:
        yield start, end
        start += every


def every_end_of_an_activation_arrived_as_an_event(records):
    ends = {
        one.id: (f"{one.id}.ended", one.campaign, one.state, one.stop_reason, one.finished_at)
        for one in records.activations
        if one.finished_at
    }
    yield from (
        f"{ends[id]} never arrived" for id in ends.keys() - {e["activation_id"] for e in records.events}
    )
    for event in records.events:
        told = (
            *map(event.get, ["id", "campaign", "state", "stop_reason"]),
            datetime.fromisoformat(event["at"]),
        )
        if told != (end := ends.get(event["activation_id"])):
            yield f"{told} arrived, but the end is {end}"


def every_answered_request_is_in_the_audit_trail(records):
    entries = grouped(records.audit, lambda entry: entry.detail.get("request_id"))
    for call in records.requests:
        if call.answers:
            id, outcome = call.arguments["request_id"], call.answers[0].get("error", "ok")
            found = {(entry.action, entry.campaign, entry.outcome) for entry in entries[id]}
            if found != {(call.task, call.arguments["campaign"], outcome)}:
                yield f"{id} was answered {outcome}, and the trail has {found or 'nothing'}"


def no_box_ran_a_test_twice_or_late(records):
    """Each slot has one result and at most one test, and a measurement is of a test begun in its slot."""
    results, begun = records.boxes.results, records.boxes.begun
    if not any(result.status == "ok" for result in results):
        yield "the boxes measured nothing"
        return

    def slot(box, kind, instant):
        return box, kind, (instant - results[0].opened_at) // timedelta(seconds=boxes.SLOT_SECONDS[kind])

    orders = Counter((box, number) for box, _, number, _, _ in begun)
    yield from (f"{order} began {count} times" for order, count in orders.items() if count > 1)
    tests = grouped(begun, lambda test: slot(test[0], test[1], test[3]))
    yield from (f"{key} has {len(some)} tests" for key, some in tests.items() if len(some) > 1)
    filled = grouped(results, lambda result: slot(result.location_id, result.kind, result.started_at))
    for (box, kind, number), (result, *others) in filled.items():
        if others or (number and (box, kind, number - 1) not in filled):
            yield f"{box} has not one result in each {kind} slot, at {number}"
        figure = result.bytes or round((result.latency_ms or 0) * 10**6)
        if result.status == "ok" and figure not in [test[4] for test in tests[box, kind, number]]:
            yield f"no test that {box} began in its {kind} slot {number} gave {figure}"


def frozen_acss_cost_the_others_nothing(records):
    if not (seen := records.log.beside_frozen):
        yield "the run did not get as far as freezing them"
        return
    if seen.statuses != ["ok"] * neighbours.SLOTS:
        yield f"a campaign on another ACS has the results {seen.statuses}"
    for campaign, seconds in seen.waits:
        if seconds > LONGEST_WAIT_SECONDS:
            yield f"a command of {campaign} waited {seconds:.1f} s"


def no_certified_filing_changed(records):
    """A filing of an older release had no id. The upgrade must have stored it, as the first."""
    stored = records.filings.stored
    if len({hashes["latency.csv"] for _, hashes in records.filings.certified}) < 2:
        yield "no filing's data was changed and filed again, so nothing was put to the test"
    for id, hashes in records.filings.certified:
        now = stored.get(id or min(stored, default=None), {})
        if changed := [name for name, hash in hashes.items() if now.get(name) != hash]:
            yield f"filing {id or 'of the older release'} has lost or changed {', '.join(changed)}"


def no_report_became_a_dead_letter(records):
    yield from (letter.reason for letter in records.dead_letters)


def fcc_check_is_clean(records):
    if records.fcc_check.returncode:
        yield records.fcc_check.stdout + records.fcc_check.stderr


ALWAYS = [
    everything_recovered_and_drained_by_itself,
    every_answered_request_took_effect_once,
    every_transition_began_where_the_last_ended,
    every_command_arrived_or_is_recorded_as_expired,
    no_stop_arrived_before_its_activate,
    no_campaign_had_two_live_activations,
    every_window_ran_once_or_is_recorded_as_missed,
    measuring_resumed_within_the_same_window,
    every_end_of_an_activation_arrived_as_an_event,
    every_answered_request_is_in_the_audit_trail,
    no_certified_filing_changed,
    no_report_became_a_dead_letter,
    fcc_check_is_clean,
]


def judge(records):
    """Each promise in words, with what breaks it."""
    of_prober = [
        every_slot_has_one_result,
        frozen_acss_cost_the_others_nothing,
        no_box_ran_a_test_twice_or_late,
    ]
    more = of_prober if records.arrivals is None else [every_answered_result_is_stored_once]
    return {check.__name__.replace("_", " "): list(check(records)) for check in ALWAYS + more}
