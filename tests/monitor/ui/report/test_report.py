import json
import re
import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from benchwatch.config import parse_config
from benchwatch.ui.drawing.network import ShownEffect, ShownVersion
from benchwatch.ui.report import Report
from tests.support.browser import browser_tab, drag, scrolls_sideways
from tests.support.steps import make_steps

CONFIG = parse_config('bench = "rig"\n[sensors.pressure]\ntopic = "p"')
FAULTS = {"leak": ("healthy", "present"), "pump": ("healthy", "worn", "seized")}
LEAK, WORN, SEIZED, UNEXPLAINED = range(4)
LABELS = [
    (0, 99, {}),
    (100, 149, {"leak": "present"}),
    (150, 199, {"leak": "present", "pump": "worn"}),
    (200, 299, {}),
    (300, 319, {"leak": "present"}),
    (320, 339, {"fire": "present"}),
]


def during(*ranges):
    return np.isin(np.arange(400), [row for each in ranges for row in range(*each)])


def add_example(report, name="a.csv", cuts=(), labels=LABELS):
    """A false alarm at 20; a leak found at 110; the pump misnamed from 160 and named from 170;
    the engine idle from 290; a leak missed; a fire unexplained at 325; no labels from 340."""
    lanes = np.zeros((400, 4))
    lanes[during((18, 28), (108, 200), (350, 360)), LEAK] = 0.95
    lanes[during((158, 170)), SEIZED] = lanes[during((170, 200)), WORN] = 0.95
    lanes[during((323, 340)), UNEXPLAINED] = 0.95
    lanes[290:300] = np.nan
    alarms = {
        "leak": during((20, 38), (110, 210), (352, 400)),
        "pump": during((160, 210)),
        "unexplained": during((325, 345)),
        "limit.pressure": during((0, 5)),
    }
    report.next_log(name)
    for rows in np.split(np.arange(400), sorted(cuts)):
        flags = {alarm: held[rows] for alarm, held in alarms.items()}
        report.add(make_steps(rows, FAULTS, lanes[rows], flags))
    report.label(labels)


def data_in(path):
    return json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', path.read_text())[1])


@given(st.sets(st.integers(1, 399), max_size=6))
def test_scores_match_a_count_by_hand_for_any_blocks(tmp_path_factory, cuts):
    with Report(CONFIG) as report:
        add_example(report, cuts=cuts)
        scores = report.write(tmp_path_factory.getbasetemp() / "blocks.html", None)
    found = {d.name: (d.is_known, d.episodes, d.missed, d.median_delay) for d in scores.detections}
    assert found == {
        "leak": (True, 2, 1, 10),
        "pump.worn": (True, 1, 0, 20),
        "fire": (False, 1, 0, 5),
    }
    assert scores.verdicts == {"false": 1, "right": 2, "wrong fault": 1, "not scored": 2}
    assert scores.healthy_hours * 3600 == pytest.approx(190)
    assert scores.healthy_hours_in_alarm * 3600 == pytest.approx(28)
    assert {(true, said): steps for true, said, steps in scores.confusion} == {
        ("healthy", "healthy"): 180,
        ("healthy", "leak"): 10,
        ("healthy", "(no diagnosis)"): 10,
        ("leak", "healthy"): 28,
        ("leak", "leak"): 42,
        ("leak + pump.worn", "leak"): 8,
        ("leak + pump.worn", "leak + pump.seized"): 12,
        ("leak + pump.worn", "leak + pump.worn"): 30,
        ("fire", "healthy"): 3,
        ("fire", "unexplained"): 17,
    }
    assert (scores.right, scores.diagnosed) == (252, 330)
    np.testing.assert_allclose(scores.calibration, [(0, 48 / 846, 846), (0.95, 122 / 144, 144)])


def test_logs_that_share_their_times_keep_their_own_labels_and_alarms(tmp_path):
    with Report(CONFIG) as report:
        add_example(report)
        add_example(report, "b.csv", labels=[(0, 399, {})])
        scores = report.write(tmp_path / "report.html", None)
    assert [d.episodes for d in scores.detections] == [2, 1, 1]
    assert scores.verdicts["false"] == 1 + 5
    assert data_in(tmp_path / "report.html")["totals"][0] == ["leak", 6, 2 * 166]


def test_a_bench_with_no_faults_is_still_scored_for_false_alarms(tmp_path):
    with Report(CONFIG) as report:
        report.next_log("a.csv")
        report.add(make_steps(range(400), {}, np.zeros((400, 1)), {"unexplained": during((5, 9))}))
        report.label([(0, 399, {})])
        scores = report.write(tmp_path / "report.html", None)
    assert (scores.verdicts, scores.right, scores.calibration) == ({"false": 1}, 400, [])


def test_many_noisy_rows_give_a_small_file_in_bounded_memory_and_lose_no_peak(tmp_path):
    random, faults = np.random.default_rng(0), {f"f{n}": ("healthy", "present") for n in range(20)}
    tracemalloc.start()
    with Report(CONFIG) as report:
        report.next_log("long.csv")
        for rows in np.split(np.arange(250_000), 50):
            lanes = random.uniform(0, 0.4, (len(rows), 21))
            lanes[rows == 77_777, 3] = 0.99
            report.add(make_steps(rows, faults, lanes, {"f0": rows % 40 < 10}))
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        report.label([(at, at + 20, {"f0": "present"}) for at in range(0, 250_000, 40)])
        scores = report.write(tmp_path / "long.html", None)
    assert held < 10e6  # the probabilities alone take 42 MB
    assert (tmp_path / "long.html").stat().st_size < 5e6
    assert (scores.detections[0].episodes, scores.detections[0].missed) == (6250, 0)
    timeline = data_in(tmp_path / "long.html")["timeline"]
    assert timeline["peaks"][3][77_777 // timeline["stride"]] == 0.99


def sixty_nodes():
    random = np.random.default_rng(0)
    faults = [f"fault_number_{n}" for n in range(10)]
    nodes = faults + [f"bearing_{n}" + "_temperature" * (n % 2) for n in range(50)]
    edges = [
        (nodes[parent], nodes[child])
        for child in range(10, 60)
        for parent in random.choice(child, 4, replace=False)
    ]
    return ShownVersion(
        number=7, time=0, cause="", beta=0.5, cases=1000, faults=faults, nodes=nodes,
        edges=edges, expert_edges=edges[::4], edits=[], coverage=None,
        effects=[ShownEffect(*edge, "swing", -2, None, "↓ 2 kPa") for edge in edges],
    )  # fmt: skip


def test_the_file_draws_everything_offline_with_or_without_labels(tmp_path):
    name = "</script><img src=x>.csv"
    for file, labels in (("scored.html", LABELS), ("plain.html", [])):
        with Report(CONFIG) as report:
            add_example(report, name, labels=labels)
            report.write(tmp_path / file, sixty_nodes())
    with browser_tab(offline=True) as tab:
        tab.goto((tmp_path / "scored.html").as_uri())
        expect(tab.locator(".title")).to_contain_text(name)
        expect(tab.locator(".figures")).to_contain_text(re.compile("3 of 4.*per hour19.*76.3%"))
        expect(tab.locator("#detection tbody tr").first).to_have_text("leak 2110 s10 s")
        expect(tab.locator("#confusion .agreed")).to_have_text(["180", "", "42", "30"])
        expect(tab.locator("#calibration canvas")).to_be_visible()

        expect(tab.locator(".edge.expert")).to_have_count(50)
        expect(tab.locator(".edge.learned")).to_have_count(150)
        boxes = tab.locator(".node").evaluate_all("all => all.map(n => n.getBoundingClientRect())")
        assert len(boxes) == 60
        for a, b in combinations(boxes, 2):
            apart = [(a, b, "right", "left"), (b, a, "right", "left")]
            apart += [(a, b, "bottom", "top"), (b, a, "bottom", "top")]
            assert any(first[end] <= second[start] for first, second, end, start in apart)
        tab.locator(".node").last.focus()
        expect(tab.locator(".relatives")).to_contain_text(re.compile("depends on.* ↓ 2 kPa"))

        picture = "document.querySelector('#timeline canvas').toDataURL()"
        whole = tab.evaluate(picture)
        drag(tab, "#timeline .u-over", 0.2, 0.6)
        tab.wait_for_function(f"whole => {picture} != whole", arg=whole)

        tab.set_viewport_size({"width": 380, "height": 800})
        tab.goto((tmp_path / "plain.html").as_uri())
        expect(tab.locator("h2")).to_have_text(
            ["Timeline", "Alarms", "Trends", "Network, version 7"]
        )
        assert not scrolls_sideways(tab)
        assert tab.errors == []


def test_the_list_gives_one_account_and_the_whole_report_fits_the_paper(tmp_path):
    with Report(CONFIG) as report:
        add_example(report, labels=[*LABELS[:-1], (320, 339, {"pump": "seized"})])
        report.write(tmp_path / "report.html", sixty_nodes())
    with browser_tab(offline=True) as tab:
        tab.goto((tmp_path / "report.html").as_uri())
        expect(tab.locator(".figures")).to_contain_text("2 of 4")
        expect(tab.locator("#alarms tbody tr")).to_contain_text(
            [
                "0:00:20a.csvleak18 s✕ false",
                "0:01:50a.csvleak1 min 40 sright",
                "0:05:00a.csvleak20 s✕ missed",
                "0:05:20a.csvpump: seized20 s✕ missed",
                "0:05:25a.csvunexplained20 s✕ fault not named",
            ]
        )
        alarms = tab.get_by_role("list", name="Alarms").locator("li")
        for zoom, shown in (("Zoom in", 2), ("Zoom out", 6)):
            tab.get_by_role("button", name=zoom).click()
            expect(alarms).to_have_count(shown)

        # On paper no script runs between the new layout and the print.
        tab.evaluate("document.getElementById('app').outerHTML += ''")
        tab.emulate_media(media="print")
        tab.set_viewport_size({"width": 700, "height": 1000})
        cut_off = """all => all.filter(e => e.getBoundingClientRect().right
            > e.closest(".panel").getBoundingClientRect().right).map(e => e.tagName)"""
        assert tab.locator("canvas, .network, table").evaluate_all(cut_off) == []
