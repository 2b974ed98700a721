"""Every public name of each release is still there. Later commits may add names."""

import pytest

from tests.release import fronts

pytestmark = pytest.mark.slow

# Each has its upgrade step in the changelog.
REMOVED_SETTINGS = {"FCC_WAN_COUNTERS"}
REMOVED_SERIES = {'fcc_tick_age_seconds{tick="jobs"}', 'fcc_tick_interval_seconds{tick="jobs"}'}
NEVER_PUBLIC = {"fcc.tick.alerts", "fcc.tick.events", "fcc.tick.jobs"}  # Only beat sends the ticks.


def missing(released, today):
    excused = REMOVED_SERIES | NEVER_PUBLIC
    gone = {key: set(names) - set(today.get(key, [])) - excused for key, names in released.items()}
    return {key: names for key, names in gone.items() if names or key not in today}


def test_every_command_takes_its_arguments_and_flags(release):
    assert missing(release.recorded("flags"), fronts.command_flags()) == {}


def test_every_command_answers_with_its_keys(release, database, broker, more_settings, configure, tmp_path):
    configure(**more_settings)
    assert missing(release.recorded("command_keys"), fronts.command_keys(release, tmp_path)) == {}


def test_every_setting_is_there_with_its_default(release):
    released, today = release.recorded("settings"), fronts.setting_defaults()
    kept = {name: default for name, default in released.items() if name not in REMOVED_SETTINGS}
    assert {name: today[name] for name in kept} == kept


def test_every_task_queue_route_and_metric_is_served(release, celery_worker, celery_client, http):
    assert missing(release.recorded("served"), fronts.served(release, celery_client, http)) == {}
