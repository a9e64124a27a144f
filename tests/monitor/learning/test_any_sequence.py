"""Through labels, retractions, renames and restarts, the model follows the labels that stand."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from benchwatch.learning import Trainer, labelled_cases
from benchwatch.pipeline.events import AlarmChanged
from benchwatch.store import load_model
from tests.support.rig import PUMP, T0, Rig, pump_rows

STRETCH = 60  # steps; labels cover whole stretches
TRUTHS = [{}, {"clog": "present"}, {"hot": "present"}, {"clog": "healthy", "hot": "present"}]
LIMITS = "limits = { low = 100, deadband = 10 }"


class Bench(RuleBasedStateMachine):
    """Keeps its own account of the readings, labels and alarms, under their first names."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.sensor, self.fault, self.scale, self.renames = "pressure", "clog", 1.0, 0
        self.rig = Rig(self.config(), Path(self.folder.name))
        self.pressures, self.labels = [], {}
        for shifts in ({}, {}, {"heat": 8}):
            self.run(shifts)
        assert self.give({}, 0, 2, False)

    def teardown(self):
        self.rig.store.close()
        self.folder.cleanup()

    def config(self, keys=""):
        text = PUMP.replace('"10m"', "0").replace(LIMITS, f"scale = {self.scale}")
        text = text.replace(".pressure]", f".{self.sensor}]").replace(
            "{ pressure", "{ " + self.sensor
        )
        return text.replace("clog]", f"{self.fault}]") + keys

    def give(self, truth, first, stretches, replace):
        start, stop = first * STRETCH, min((first + stretches) * STRETCH, len(self.pressures))
        faults = {self.fault if name == "clog" else name: state for name, state in truth.items()}
        span = {"start": T0 + start, "end": T0 + stop - 1}
        reply = self.rig.command("label", faults=faults, replace=replace, **span)
        if "is added" in reply.message:
            self.labels[reply.id] = truth, range(start, stop), replace
            return reply.id
        return None

    def take_back(self, name):
        if self.rig.command("retract", label=name).ok:
            del self.labels[name]

    def network(self):
        self.rig.learn()
        return load_model(self.rig.config, self.rig.store).diagnosis.network.to_dict()

    @rule(
        shifts=st.sampled_from([{}, {"pressure": -12}, {"heat": 8}, {"pressure": -12, "heat": 8}])
    )
    def run(self, shifts):
        rows = pump_rows(STRETCH, seed=len(self.pressures), **shifts)
        self.pressures += rows[:, 1].tolist()
        self.rig.feed(rows * [1, self.scale, 1, 1])

    @rule(
        truth=st.sampled_from(TRUTHS),
        back=st.integers(1, 3),
        stretches=st.integers(1, 2),
        replace=st.booleans(),
        is_slip=st.booleans(),
    )
    def label(self, truth, back, stretches, replace, is_slip):
        before = self.network()
        name = self.give(truth, len(self.pressures) // STRETCH - back, stretches, replace)
        if name and is_slip:
            self.rig.learn()
            self.take_back(name)
            assert self.network() == before

    @precondition(lambda self: len(self.labels) > 1)
    @rule(place=st.integers(0, 9))
    def retract(self, place):
        self.take_back(list(self.labels)[place % len(self.labels)])

    @rule(
        what=st.sampled_from(["sensor", "fault", "scale"]),
        change=st.sampled_from([Rig.reload, Rig.restart]),
    )
    def edit(self, what, change):
        self.renames, keys = self.renames + 1, f'renamed_from = "{self.fault}"' * (what == "fault")
        setattr(self, what, self.scale * 0.9 if what == "scale" else f"{what}{self.renames}")
        change(self.rig, self.config(keys))
        self.rig.command("confirm")  # any write makes the rename last

    @rule()
    def restart(self):
        self.rig.restart(self.config())

    @invariant()
    def the_model_is_that_of_a_new_learner(self):
        learned, trainer = self.network(), Trainer(self.rig.config, self.rig.store)
        afresh = trainer.draft(trainer.inputs(), is_stale=True).model.diagnosis
        assert afresh.network.to_dict() == learned

    @invariant()
    def it_was_taught_what_the_labels_say(self):
        truths = {
            step: truth
            for step in range(len(self.pressures))
            if (truth := self.truth(step)) is not None
        }
        assert self.rig.taught() == Counter(truths.values())
        self.rig.learn()
        assert self.rig.version().cases == len(truths)
        cases = labelled_cases(self.rig.config, self.rig.store)[1]
        expected = self.scale * np.array(self.pressures)[list(truths)]
        np.testing.assert_allclose(cases.readings[cases.faults[:, 0] >= 0, 1], expected)

    def truth(self, step):
        """As the manual has it."""
        here = [(truth, replace) for truth, steps, replace in self.labels.values() if step in steps]
        named = {}
        for truth, replace in here:
            named = truth if replace else named | truth
        known = {"clog", *(name for truth, _, _ in self.labels.values() for name in truth)}
        reach = max(
            (steps.stop for _, steps, _ in self.labels.values() if step in steps), default=0
        )
        for fault in self.alarming(T0 + step, T0 + min(step + 120, reach - 1)) & known:
            if not any(replace or not truth or fault in truth for truth, replace in here):
                return None
        present = [name for name in ("clog", "hot") if named.get(name) == "present"]
        return " ".join(present).replace("clog", self.fault) if here else None

    def alarming(self, time, until):
        """The faults that alarmed at some point between the two."""
        sounding = set()
        for change in self.rig.of(AlarmChanged):
            alarm = change.alarm
            fault = "clog" if alarm.id.startswith("fault") else alarm.id
            has_gone = change.cause == "removed" and fault == "hot"
            if change.cause == "raised" and alarm.onset <= until:
                sounding.add(fault)
            elif (change.cause == "cleared" or has_gone) and alarm.time <= time:
                sounding.discard(fault)
        return sounding


Bench.TestCase.settings = settings(max_examples=6, stateful_step_count=14)
TestBench = Bench.TestCase
