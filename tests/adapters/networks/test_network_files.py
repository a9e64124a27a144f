import gzip
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwatch_adapters import read_network, write_network
from benchwatch_adapters.networks.formats import parse_network
from benchwatch_bn import Inference, InputError, Network
from tests.support.network_files import BIF, FILES, HYBRID_NET, NET, XDSL, XMLBIF, mutated
from tests.support.networks import random_network, seeds

LAMP = [[[0.9, 0.1], [0.8, 0.2], [0.7, 0.3]], [[0.4, 0.6], [0.25, 0.75], [0, 1]]]


def parse(text):
    return parse_network(text.encode())


@pytest.mark.parametrize("text", [BIF, XMLBIF, XDSL, NET])
@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_every_format_gives_the_same_table(text, mark, newline):
    network = parse(mark + text.replace("\n", newline))
    assert network.names[:3] == ("pump", "load", "lamp")
    assert network["lamp"].parents == ("pump", "load")
    assert network["load"].table.tolist() == pytest.approx([1 / 3] * 3)
    np.testing.assert_allclose(network["lamp"].table, LAMP)


def test_a_whole_bif_table_runs_through_the_parents_first():
    family = 'probability ("lamp" "pump" "load") { table .9 .8 .7 .4 .25 0 .1 .2 .3 .6 .75 1; }'
    network = parse(BIF[: BIF.index("probability ( lamp")] + family)
    np.testing.assert_allclose(network["lamp"].table, LAMP)


def test_odd_state_names_are_kept():
    assert parse(BIF)["load"].states == ("<5", "(5_9]", "very high/peak")
    assert parse(NET)["load"].states == ("0 - 5", "5 - 9", "9 - infinity")
    assert parse(NET)["pump"].states == ("100% well", 'so "so"')


def test_noisy_max_and_deterministic_nodes_are_expanded():
    network = parse(XDSL)
    assert network["trip"].table.tolist() == [[0, 1], [1, 0]]
    noise = network["noise"].table  # [pump, load, (loud, faint, none)]
    assert noise[0, 0] == pytest.approx([0, 0.1, 0.9])  # the leak alone
    assert noise[0, 1] == pytest.approx([0.2, 0.8 - 0.7 * 0.9, 0.7 * 0.9])
    assert noise[1, 2] == pytest.approx([1 - 0.5 * 0.4, 0.2 - 0.2 * 0.1 * 0.9, 0.2 * 0.1 * 0.9])


def test_agrum_lists_parents_backwards_in_xdsl():
    text = XDSL.replace("<genie>", '<genie app="aGrUM 3.3.1">').replace("pump load", "load pump")
    assert parse(text).to_dict() == parse(XDSL).to_dict()
    with pytest.raises(InputError, match="aGrUM 9 is unknown; save it as BIF"):
        parse(text.replace("3.3.1", "9"))


def test_hugin_continuous_nodes_are_gaussians():
    flow = parse(HYBRID_NET)["flow"]
    assert (flow.intercept, flow.sigma, *flow.weights) == pytest.approx((2, 0.5, -0.5))
    worn = flow.effects["pump"]
    assert (worn.shift[1], worn.log_sigma[1], *worn.weights[1]) == pytest.approx(
        (-3, np.log(4), 1.5)
    )


def test_text_in_another_encoding(tmp_path):
    assert parse_network(NET.replace("Pump", "Ölpumpe").encode("cp1252")).names[0] == "pump"
    assert parse_network(XMLBIF.encode("utf-16")).names[0] == "pump"
    latin = XDSL.replace("worn", "usé").replace("UTF-8", "ISO-8859-1").encode("latin-1")
    assert parse_network(latin)["pump"].states[1] == "usé"
    with pytest.raises(InputError, match="save the file as UTF-8"):
        parse_network(BIF.replace("worn", "usé").encode("cp1252"))
    (tmp_path / "a.bif.gz").write_bytes(gzip.compress(BIF.encode()))
    assert read_network(tmp_path / "a.bif.gz").names[0] == "pump"


MANY = [f"v{i}" for i in range(30)]
REFUSALS = {
    "it is empty": " \n",
    "not UTF-8 text in BIF": "time,speed\n",
    "Netica.* as BIF, XMLBIF": "// ~->[DNET-1]->~\nbnet Pump {",
    "root <html>": "<html/>",
    "broken XML": XDSL[:300],
    "broken JSON": '{"a":' * 10_000,
    "entity 'a'": '<!DOCTYPE BIF [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><BIF>&b;</BIF>',
    "entity 'e'": '<!DOCTYPE BIF [<!ENTITY e SYSTEM "other.txt">]><BIF>&e;</BIF>',
    "no probabilities are given for 'lamp'": BIF[: BIF.index("probability ( lamp")],
    r"line \d+: expected ';'": BIF[:-8],
    r"'lamp' has no probabilities for \(worn, very": BIF.replace("default 0, 1;", ""),
    "no state 'wron'; did you mean 'worn'": BIF.replace("(worn,", "(wron,"),
    "is given twice": BIF.replace("(worn, <5)", "(well, <5)"),
    "'pump' declares 3 states": BIF.replace("[ 2 ]", "[ 3 ]"),
    "'lamp'.* given pump=well, load=<5 sum to 0.6": BIF.replace("0.9, 0.1", "0.5, 0.1"),
    "'pump' needs 2 numbers here, but has 4": XMLBIF.replace("0.95 0.05", "0,95 0,05"),
    r"'pump' \(decision\)": XMLBIF.replace("nature", "decision", 1),
    r"'noise' \(noisyadder\)": XDSL.replace("noisymax", "noisyadder"),
    r"'lamp' \(temporal\)": XDSL.replace("</nodes>", '</nodes><dynamic><cpt id="lamp"/></dynamic>'),
    r"'cost' \(utility\)": NET + "utility cost { } potential (cost | pump) { data = (0 -5); }",
    "'pump' has expressions": NET.replace("data = ( 19 1 )", "model_data = (Binomial(1, 0.1))"),
    "'pump' has no data .* 'dta'": NET.replace("data = ( 19", "dta = ( 19"),
    "'flow'.* not linear": HYBRID_NET.replace("0.5 * speed", "speed * speed"),
    "'flow'.* do not add up": HYBRID_NET.replace("pump speed", "pump b speed")
    .replace("4 )", "4 ) normal(0, 1) normal(7, 1)")
    .replace("inputs = ();", 'node b { states = ("x" "y"); } potential (b) { }'),
    "'v0': its table of 1,073,741,824 entries": "".join(
        f"variable {v} {{ type discrete [2] {{ a, b }}; }}" for v in MANY
    )
    + f"probability ( {' '.join(MANY)} ) {{ default 0.5 0.5; }}",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_the_file_and_its_cause(message, tmp_path):
    (tmp_path / "network").write_text(REFUSALS[message])
    with pytest.raises(InputError, match=f"cannot read .*network: .*{message}"):
        read_network(tmp_path / "network")


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_network(tmp_path / "absent.bif")


@settings(max_examples=300)
@given(st.sampled_from(FILES), seeds)
def test_a_damaged_file_is_refused_or_a_usable_network(text, seed):
    try:
        network = parse_network(mutated(text.encode(), seed))
    except InputError:
        return
    assert all(sum(p.values()) == pytest.approx(1) for p in Inference(network).query({}).values())


names = st.text(" ,;{}()[]|/*<>&'\\%é日ab0", min_size=1, max_size=5).map(str.strip).filter(bool)


@given(
    seeds,
    st.lists(names, min_size=4, max_size=4, unique=True),
    st.sampled_from(["bif", "xml", "json"]),
)
def test_writing_then_reading_changes_nothing(tmp_path_factory, seed, words, suffix):
    def renamed(old):
        return tuple(words[int(name[1])] for name in old)

    network = Network(
        replace(n, name=renamed([n.name])[0], states=renamed(n.states), parents=renamed(n.parents))
        for n in random_network(seed, 4).nodes
    )
    path = tmp_path_factory.getbasetemp() / f"network.{suffix}"
    assert write_network(network, path) is None
    assert read_network(path).to_dict() == network.to_dict()


def test_exports_say_what_they_would_lose(tmp_path):
    network = parse(HYBRID_NET)
    for name in ("a.bif", "a.xmlbif"):
        with pytest.raises(InputError, match="would lose the continuous nodes 'speed', 'flow'"):
            write_network(network, tmp_path / name)
    with pytest.raises(InputError, match="must end in one of"):
        write_network(network, tmp_path / "a.xdsl")
    with pytest.raises(InputError, match="BIF cannot spell"):
        write_network(parse(NET), tmp_path / "a.bif")
    assert not list(tmp_path.iterdir())
    assert "only the graph" in write_network(network, tmp_path / "a.dot")
    edges = re.findall(r'"(\w+)" -> "(\w+)"', (tmp_path / "a.dot").read_text())
    assert tuple(edges) == network.edges
    write_network(network, tmp_path / "a.json")
    assert read_network(tmp_path / "a.json").to_dict() == network.to_dict()


def test_a_name_stays_text_in_dot(tmp_path):
    write_network(Network.empty({'a\\" -> "b': None}), tmp_path / "a.dot")
    assert r'"a\\\" -> \"b" [shape=ellipse];' in (tmp_path / "a.dot").read_text()
