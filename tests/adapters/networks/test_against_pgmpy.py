import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from pgmpy import readwrite
from pgmpy.inference import VariableElimination

from benchwatch_adapters import from_pgmpy, read_network, to_pgmpy, write_network
from benchwatch_bn import Inference, InputError
from tests.support.needs import public_data
from tests.support.network_files import BIF, XDSL
from tests.support.networks import random_network, seeds

READERS = {
    ".bif": readwrite.BIFReader,
    ".xml": readwrite.XMLBIFReader,
    ".xdsl": readwrite.XDSLReader,
}


def assert_same_posteriors(network, model):
    case = network.sample(1, seed=0)[0].astype(int)
    evidence = {n.name: n.states[s] for n, s in zip(network.nodes, case, strict=True)}
    evidence = dict(list(evidence.items())[1::3])
    ours, theirs = Inference(network).query(evidence), VariableElimination(model)
    for name in [name for name in network.names if name not in evidence][:6]:
        factor = theirs.query([name], evidence, show_progress=False)
        expected = dict(zip(factor.state_names[name], factor.values, strict=True))
        assert ours[name] == pytest.approx(expected, abs=1e-6)


@given(seeds)
def test_a_discrete_network_converts_both_ways_with_equal_posteriors(seed):
    network = random_network(seed, 8)
    model = to_pgmpy(network)
    assert model.check_model()
    assert from_pgmpy(model).to_dict() == network.to_dict()
    assert_same_posteriors(network, model)


def test_a_gaussian_network_converts_both_ways_and_a_hybrid_one_is_refused():
    network = random_network(2, 0, 5)
    model, cases = to_pgmpy(network), network.sample(50_000, seed=0)
    assert from_pgmpy(model).to_dict() == network.to_dict()
    variances = model.to_joint_gaussian()[1].diagonal()
    np.testing.assert_allclose(np.sort(variances), np.sort(cases.var(axis=0)), rtol=0.05)
    with pytest.raises(InputError, match="would lose the continuous nodes 'x0'"):
        to_pgmpy(random_network(2, 2, 1))


def test_a_model_without_its_tables_is_refused():
    model = to_pgmpy(random_network(0, 3))
    model.add_node("bare")
    with pytest.raises(InputError, match="node 'bare' has no CPD"):
        from_pgmpy(model)


@pytest.mark.parametrize("suffix", [".bif", ".xml"])
def test_pgmpy_reads_what_we_write(suffix, tmp_path):
    (tmp_path / "in.xdsl").write_text(XDSL)
    network, path = read_network(tmp_path / "in.xdsl"), tmp_path / f"out{suffix}"
    write_network(network, path)
    assert_same_posteriors(network, READERS[suffix](str(path)).get_model())


@pytest.mark.parametrize("writer", ["BIFWriter", "XMLBIFWriter", "XDSLWriter", "NETWriter"])
def test_we_read_what_pgmpy_writes(writer, tmp_path):
    (tmp_path / "in.xdsl").write_text(XDSL)
    model = to_pgmpy(read_network(tmp_path / "in.xdsl"))
    getattr(readwrite, writer)(model).write(str(tmp_path / "out"))
    assert_same_posteriors(read_network(tmp_path / "out"), model)


def test_reading_does_not_import_pgmpy(tmp_path):
    (tmp_path / "a.bif").write_text(BIF)
    script = "import sys, benchwatch_adapters as a; a.read_network('a.bif'); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True
    )
    assert not {b"pgmpy", b"numba"} & set(done.stdout.split())


@pytest.mark.parametrize(
    "name",
    [
        f"networks/{n}.bif"
        for n in ["asia", "child", "alarm", "insurance", "hepar2", "win95pts", "andes"]
    ]
    + [f"network_formats/genie_{n}.xdsl" for n in ("benefits", "deterministic", "noisymax")]
    + ["network_formats/weka_diabetes.xml", "network_formats/hugin_asia.net"],
)
def test_public_files_are_read_whole(name, tmp_path):
    path = public_data(name)
    network = read_network(path)
    starts = r"(?m)^variable |^node |^<VARIABLE |<cpt |<noisymax |<deterministic "
    assert len(network.names) == len(re.findall(starts, path.read_text("latin-1")))
    for copy in (tmp_path / "a.bif", tmp_path / "a.xml"):
        write_network(network, copy)
        assert read_network(copy).to_dict() == network.to_dict()
    if not re.search("noisymax|deterministic|hugin", name):  # which pgmpy misreads
        assert_same_posteriors(network, READERS[path.suffix](str(path)).get_model())
