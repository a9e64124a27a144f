import numpy as np

from benchwatch.ui.drawing.coverage import coverage_lines, coverage_map
from benchwatch_bn.diagnosis.summary import Coverage

UNITS = {"coolant": "°C", "speed": "rpm", "load": "%", "fixed": ""}


def mapped(**points):
    sample = np.column_stack(list(points.values()))
    low, high = np.nanmin(sample, axis=0), np.nanmax(sample, axis=0)
    return coverage_map(Coverage(tuple(points), low, high, sample, len(sample)), UNITS)


def test_the_map_is_of_what_a_test_steers_and_names_the_corner_that_is_missing():
    speed, load = np.random.default_rng(0).uniform((800, -1), (3200, 80), (2000, 2)).T
    load[(speed > 2400) & (load < 40)] += 41
    speed[5] = np.nan
    found = mapped(coolant=np.linspace(20, 90, 2000), speed=speed, load=load)
    assert [axis.sensor for axis in found.axes] == ["speed", "load"]
    assert found.gaps == ["speed above 2,400 rpm and load below 40 %"]
    assert found.seen[0] == "coolant 20 to 90 °C"
    *_, lowest, across, _ = coverage_lines(found)
    assert (lowest.split()[:2], lowest.count("·"), across.split()[-1]) == (["0", "%"], 2, "2,800")


def test_one_point_gives_a_strip_and_a_fixed_one_no_map():
    found = mapped(fixed=np.ones(600), speed=np.tile([1000.0, 1100, 3100], 200))
    assert found.gaps == ["speed from 1,200 rpm to 2,800 rpm"]
    assert list(coverage_lines(mapped(fixed=np.ones(9)))) == ["Health was seen at: fixed 1 to 1"]
