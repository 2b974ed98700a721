"""Every public name of the release is still there. Later commits may add names."""

from tests.release import fronts


def missing(name, today):
    gone = {key: set(names) - set(today.get(key, [])) for key, names in fronts.recorded(name).items()}
    return {key: names for key, names in gone.items() if names or key not in today}


def test_every_command_takes_its_arguments_and_flags():
    assert missing("flags", fronts.command_flags()) == {}


def test_every_command_answers_with_its_keys(database, broker, more_settings, configure, tmp_path):
    configure(**more_settings)
    assert missing("command_keys", fronts.command_keys(tmp_path)) == {}


def test_every_setting_is_there_with_its_default():
    released, today = fronts.recorded("settings"), fronts.setting_defaults()
    assert {name: today[name] for name in released} == released


def test_every_task_queue_route_and_metric_is_served(celery_worker, celery_client, http):
    assert missing("served", fronts.served(celery_client, http)) == {}
