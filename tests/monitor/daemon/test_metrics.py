import re
import subprocess
from pathlib import Path

from benchwatch_adapters.metrics.catalogue import CATALOGUE
from tests.support.needs import program
from tests.support.plant import commission

GOLDEN = Path(__file__).with_name("metrics.txt")
# These depend on the clock or on the learner's details, so the golden file has only their names.
VARIABLE = re.compile(
    r"^(benchwatch_(?:info|\w*_seconds\w*|\w*_bytes|model_\w+|\w*probability|sensor_expected"
    r"|sensor_spread|sensor_shift|alarm_size)\{.*\}) \S+$",
    re.MULTILINE,
)


def test_a_scrape_during_a_fault_is_the_golden_one(rig, plant):
    commission(rig.start(), plant)
    rig.broker.publish("rig/readings", "{")
    assert rig.command("shelve", alarm="sensor.load")["ok"]
    rows = plant.rows(20, blocked=True, temperature=None)
    rig.feed([*rows[:5], *rows[7:-1], rows[-2], rows[-1]])  # with a hole and a duplicate
    rig.wait_for("diagnosis", time=rows[-1]["time"])
    metrics = rig.daemon.until(
        lambda: (
            (now := rig.daemon.metrics())["events_published_total"] >= 5
            and not now["outbox_events"]
            and now
        )
    )
    text = rig.daemon.metrics_text()

    assert metrics["fault_probability.filter_blocked"] > 0.9
    spread = metrics["sensor_spread.pressure.kPa"]
    assert abs(metrics["sensor_expected.pressure.kPa"] - 200 - 2 * rows[-1]["load"]) < 20 * spread
    ours = "".join(line for line in text.splitlines(True) if "benchwatch_" in line)
    masked = re.sub(r'version="[^"]*"', 'version="*"', VARIABLE.sub(r"\1 *", ours))
    (rig.config.parent / "metrics.txt").write_text(masked)  # to copy over the golden file
    assert masked == GOLDEN.read_text()
    subprocess.run([program("promtool"), "check", "metrics"], input=text, text=True, check=True)


def test_the_golden_file_and_the_manual_have_every_metric():
    manual = (Path(__file__).parents[3] / "docs/interfaces.md").read_text()
    for name in CATALOGUE:
        # Only a drifting sensor has these; history/test_trends.py scrapes them.
        assert name.startswith("trend_") or f"benchwatch_{name}{{" in GOLDEN.read_text()
        assert f"`{name}`" in manual[manual.index("## Metrics") :]
