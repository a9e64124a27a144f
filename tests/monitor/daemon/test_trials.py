from tests.support.trials.garbage import garbage
from tests.support.trials.kills import kills
from tests.support.trials.load import endurance, overload
from tests.support.trials.outages import outages


def test_kills_lose_no_answered_command_and_no_event(tmp_path):
    assert kills(tmp_path, count=3)


def test_the_daemon_outlasts_its_broker(tmp_path):
    assert outages(tmp_path, restarts=2)


def test_bad_messages_change_nothing(tmp_path):
    assert garbage(tmp_path, count=5000)


def test_overload_is_bounded_counted_and_answers_commands(tmp_path):
    assert overload(tmp_path, seconds=1, padding=30_000)


def test_memory_and_store_stay_bounded(tmp_path):
    assert endurance(tmp_path, steps=60_000, max_mb=3)
