"""What must hold of the journal and of the events that a consumer heard."""

import json

from benchwatch_adapters.store import Store


def open_store(rig):
    return Store(rig.config.with_suffix(".state"), create=False)


def check_delivery(rig):
    """Each journalled event came, in order, and each repeat was the same. Returns the journal."""
    rig.daemon.wait_for_metric("broker_connected")

    def journal_once_heard():
        with open_store(rig) as store:
            journal = [json.loads(entry.payload) for entry in store.journal.latest(10**6)]
        return {event["id"] for event in rig.heard("events")} >= {
            e["id"] for e in journal
        } and journal

    journal = rig.daemon.until(journal_once_heard)
    firsts = {}
    for event in rig.heard("events"):
        assert firsts.setdefault(event["id"], event) == event
    assert list(firsts.values())[: len(journal)] == journal
    return journal


def check_alarm_chains(journal):
    """A transition that a restart lost or repeated would leave a break in an alarm's history."""
    states = {}
    for event in journal:
        if event["type"] == "alarm":
            assert event["previous"] == states.get(event["alarm"], "normal"), event
            states[event["alarm"]] = event["state"]
    return states
