"""The dashboards against Grafana's schema, as its Foundation SDK gives it."""

import json
from copy import deepcopy
from enum import Enum
from itertools import combinations
from typing import Literal, Union, get_args, get_origin, get_type_hints

import pytest
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models import common, dashboard, stat, statetimeline, timeseries

from benchwatch.config import parse_config
from benchwatch.deployment.dashboard import fitted_dashboard
from benchwatch.deployment.files import DEPLOY

PROVISIONED = json.loads((DEPLOY / "grafana/dashboards/benchwatch.json").read_bytes())
FITTED = fitted_dashboard(
    parse_config(f"""
        bench = "{"b" * 64}"
        sensors.oil = {{ unit = "kPa", limits = {{ low = 150 }} }}
        sensors.speed = {{ role = "operating_point" }}
        sensors.valve = {{ states = ["shut", "open"] }}
        faults.leak = {{ advice = "<b>[Stop](x) $bench", alarm = {{ raise_at = 0.8 }} }}
    """)
)


def conforms(value, kind):
    """The SDK keeps whatever it is given, so its types are enforced here."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Union:
        return any(conforms(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if origin in (list, dict):
        inner = value.values() if isinstance(value, dict) else value
        return isinstance(value, origin) and all(conforms(each, parts[-1]) for each in inner)
    if issubclass(kind, Enum):
        return value in [member.value for member in kind]
    if not isinstance(value, int | float if kind is float else kind):
        return False
    fields = get_type_hints(type(value)) if hasattr(value, "to_json") else {}
    return all(conforms(getattr(value, name), field) for name, field in fields.items())


def contains(whole, part):
    if isinstance(part, dict):
        return all(contains(whole.get(key), value) for key, value in part.items())
    if isinstance(part, list):
        return whole is not None and all(map(contains, whole, part))
    return whole == part


def is_valid(document, model):
    """Reading a document into the model drops every key that the schema lacks."""
    register_default_plugins()
    read = model.from_json(document)
    return conforms(read, model) and contains(json.loads(JSONEncoder().encode(read)), document)


@pytest.mark.parametrize("document", [PROVISIONED, FITTED], ids=["provisioned", "fitted"])
def test_it_fits_the_schema_and_the_grid(document):
    assert is_valid(document, dashboard.Dashboard)
    assert len(document["uid"]) <= 40
    plugins = {"stat": stat, "timeseries": timeseries, "state-timeline": statetimeline}
    for panel in document["panels"]:
        if panel["type"] != "row":
            assert is_valid(panel["options"], plugins[panel["type"]].Options)
            for override in panel["fieldConfig"]["overrides"]:
                custom = {p["id"][7:]: p["value"] for p in override["properties"] if "." in p["id"]}
                assert is_valid(custom, common.GraphFieldConfig)
    for one, other in combinations(document["panels"], 2):
        a, b = one["gridPos"], other["gridPos"]
        assert one["id"] != other["id"]
        assert a["x"] + a["w"] <= b["x"] or a["y"] + a["h"] <= b["y"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda panel: panel.update(titel="x"),
        lambda panel: panel["gridPos"].update(w="wide"),
        lambda panel: panel["targets"][0].update(legend="x"),
        lambda panel: panel["fieldConfig"]["defaults"]["custom"].update(showPoints="seldom"),
    ],
)
def test_the_schema_check_can_fail(spoil):
    document = deepcopy(PROVISIONED)
    spoil(next(panel for panel in document["panels"] if panel["type"] == "timeseries"))
    assert not is_valid(document, dashboard.Dashboard)


def test_it_is_fitted_to_the_config():
    panels = {panel["title"]: panel for panel in FITTED["panels"]}
    oil, leak, valve = (
        panels[name]["fieldConfig"]["defaults"] for name in ("oil", "leak", "valve")
    )
    assert oil["unit"] == "suffix: kPa"
    assert [step["value"] for step in oil["thresholds"]["steps"]] == [None, 150]
    assert leak["thresholds"]["steps"][1]["value"] == 0.8
    assert valve["mappings"][0]["options"]["1"] == {"text": "open"}
    assert len(panels["speed"]["targets"]) == 1
    assert not set("<[$") & set(panels["leak"]["description"])
    assert "$sensor" not in json.dumps(FITTED)
