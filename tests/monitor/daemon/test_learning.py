"""Structure learning, seen from outside."""

import numpy as np

from tests.support.daemon import Rig, benchwatch
from tests.support.plant import START

SENSORS = "inlet", "valve", "flow", "pressure", "vibration"
# In truth inlet → flow ← valve and flow → pressure; vibration follows nothing.
CONFIG = """
bench = "rig"
clock = "data"
commissioning = "1d"
broker = { url = "BROKER" }
network = { edges = [["flow", "inlet"], ["valve", "flow"], ["valve", "vibration"]] }
""" + "".join(
    f'sensors.{name} = {{ topic = "rig/readings", field = "{name}" }}\n' for name in SENSORS
)


def rows(first, count):
    inlet, valve, flow, pressure, vibration = np.random.default_rng(first).normal(size=(5, count))
    flow = inlet + valve + 0.5 * flow
    table = np.column_stack(
        [START + first + np.arange(count), inlet, valve, flow, flow + pressure, vibration]
    )
    return [dict(zip(("time", *SENSORS), row, strict=True)) for row in table.tolist()]


def test_labels_teach_an_add_a_delete_and_a_reverse_as_beta_rises(tmp_path):
    with Rig(tmp_path, CONFIG).start() as rig:
        models = []
        for first in range(0, 3000, 1000):
            rig.feed(rows(first, 1000))
            span = {"start": START + first, "end": START + first + 990}
            assert rig.command("label", id=f"from-{first}", faults={}, **span)["ok"]
            models.append(rig.wait_for("model", lambda model, n=first: model["cases"] > n + 900))
        edits = {(edit["rule"], edit["parent"], edit["child"]) for edit in models[-1]["edits"]}
        assert {rule for rule, _, _ in edits} == {"add", "delete", "reverse"}
        edges = {tuple(edge) for edge in models[-1]["edges"] if set(edge) <= set(SENSORS)}
        assert edges == {("inlet", "flow"), ("valve", "flow"), ("flow", "pressure")}
        assert 0 < models[0]["beta"] < models[1]["beta"] < models[2]["beta"]
        rig.wait_for("events", type="model")
        metrics = rig.daemon.metrics()
        assert all(metrics[f"model_edits_total.{rule}"] for rule, _, _ in edits)

        rig.forget()
        assert rig.command("retract", label="from-2000")["ok"]
        rig.wait_for("model", cases=models[1]["cases"])
        benchwatch("model", "rollback", rig.config, models[0]["version"])
        rig.wait_for("model", version=models[0]["version"], held=True)

        log = tmp_path / "log.csv"
        table = [",".join(map(str, row.values())) for row in rows(9000, 200)]
        log.write_text("\n".join([",".join(["time", *SENSORS]), *table]))
        rig.forget()
        benchwatch("train", rig.config, log, "--healthy")
        label = benchwatch("labels", rig.config).stdout.splitlines()[-1].split()[0]
        rig.daemon.until(lambda: rig.command("retract", label=label)["ok"])
        assert rig.daemon.metrics()["model_version"] == models[0]["version"]
