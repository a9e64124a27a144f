"""Through `train` and `replay`, on real engines. The bounds leave room; benchmarks has figures."""

import numpy as np

from tests.benchmarks.diagnosis_runs import accuracy, chances, log_loss, replay
from tests.support.engines import RealEngine, with_error


def test_faults_on_a_real_bench_are_named_at_sizes_and_signs_that_training_lacks(tmp_path):
    engine = RealEngine("liu_ice", tmp_path).train()
    test = engine.table("test")
    given, truth = chances(replay(engine.config, test), test["label"])
    assert accuracy(given, truth) > 0.88
    assert log_loss(given, truth) < 0.35


def test_a_sensors_error_on_the_road_is_pinned_on_it(tmp_path):
    engine = RealEngine("etios", tmp_path).train()
    table, is_off = with_error(engine.table("test", runs=6), "voltage", "offset", 0.6)
    suspected = (replay(engine.config, table)["suspect"] == "voltage").fill_null(False).to_numpy()
    assert np.mean(suspected[is_off]) > 0.6
    assert np.mean(suspected[~is_off]) < 0.05
