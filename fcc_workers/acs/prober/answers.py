"""What the answer to a call does to its job. Pure."""

from fcc_workers.acs.prober import judge, slots
from fcc_workers.acs.prober.gateway import Cause, Counters, Failure, Fenced, Ping, Transfer
from fcc_workers.acs.prober.plan import READING_SECONDS, seconds
from fcc_workers.acs.prober.state import Device, Job, Probe, Round

Answer = Counters | Fenced | Transfer | Ping | Failure | None

MOST_READINGS = 3  # Enough to get past one wrap or reset.
# After these the test did run, and running it again would pick the better of two.
FINAL = (Cause.DEVICE_ERROR, Cause.TIMED_OUT, Cause.NONSENSE)


def hear(round: Round, device: Device, job: Job, answer: Answer) -> None:
    probe = device.holder(job)
    job.step_at = round.now
    match job.step, answer:
        case "count", Counters(received, sent) as reading if 0 <= received < 2**64 and 0 <= sent < 2**64:
            _counted(round, device, job, probe, reading)
        case "count", Counters():
            _clear(round, device, probe, "cross-talk not checked: the WAN counters are out of range")
        case "count", Failure(cause=Cause.UNSUPPORTED | Cause.DEVICE_ERROR) as failure:
            _clear(round, device, probe, f"cross-talk not checked: {failure.detail}")
        case "count" | "start", Failure() as failure:
            device.release()
            slots.retry(round, probe, failure, job.diagnostic.requested_at)
        case "start", Fenced(fence):
            device.release()
            device.number = max(device.number, min(fence, 2**31))
            probe.tries.failure = Failure(Cause.NOT_TRIED, "something else is running tests on the device")
        case "start", _:
            job.step = "collect"
            job.step_at += probe.plan.poll + seconds(0 if probe.kind == "latency" else job.diagnostic.seconds)
        case "refresh", Failure() | None as failure:
            job.step, job.failure = "last_collect", failure
        case "stop", Failure() if round.now < job.deadline:
            job.step_at += probe.plan.poll  # Until its deadline, the test may still be running.
        case "stop", _:
            _end(round, device, job, probe, job.failure or Failure(Cause.TIMED_OUT, "no result in time"))
        case _, Ping() as ping:
            _end(round, device, job, probe, judge.latency(ping, job.diagnostic))
        case _, Transfer() as transfer:
            slot_end = probe.plan.slot_end(probe.slot_at)
            _end(round, device, job, probe, judge.speed(transfer, job.diagnostic, round.now, slot_end))
        case _, Failure() as failure if failure.cause is not Cause.ACS_UNREACHABLE:
            _end(round, device, job, probe, failure)
        case "last_collect", Failure() | None as failure:
            job.step, job.failure = "stop", failure or job.failure
        case _ if round.now >= job.deadline:
            job.step = "refresh"
        case _:
            job.step_at += probe.plan.poll


def _end(round: Round, device: Device, job: Job, probe: Probe, outcome: judge.Measurement | Failure) -> None:
    device.release()
    if not isinstance(outcome, Failure):
        slots.succeed(round, probe, outcome)
    elif outcome.cause in FINAL:
        slots.fail(round, probe, outcome)
    else:
        slots.retry(round, probe, outcome, job.diagnostic.requested_at)


def _counted(round: Round, device: Device, job: Job, probe: Probe, reading: Counters) -> None:
    plan, tried_at = probe.plan, job.diagnostic.requested_at
    load = judge.load_kbps(job.readings[-1], reading, probe.kind) if job.readings else None
    job.readings.append(reading)
    if load is None and len(job.readings) < MOST_READINGS:
        job.step_at += plan.reading
    elif load is None:
        _clear(round, device, probe, "cross-talk not checked: the WAN counters stick or keep falling")
    elif load <= plan.crosstalk_kbps:
        _clear(round, device, probe, None)
    else:
        device.release()
        probe.tries.deferred_in_time |= tried_at <= probe.slot_at + plan.every * plan.first_try_share
        busy = f"the subscriber used {load:.0f} kbit/s, above {plan.crosstalk_kbps:g}"
        slots.retry(round, probe, Failure(Cause.LINE_BUSY, busy), tried_at)


def _clear(round: Round, device: Device, probe: Probe, remark: str | None) -> None:
    """The device is let go before the test, so that check and test never add up to a latency slot."""
    device.release()
    probe.tries.failure, probe.tries.remark = None, remark
    probe.tries.cleared_until = round.now + seconds(READING_SECONDS)
