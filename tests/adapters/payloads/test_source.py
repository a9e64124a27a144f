import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchwatch_adapters.payloads.source import Source
from benchwatch_adapters.rejections import PayloadError
from benchwatch_bn.errors import InputError

LEVELS = Source(states=("low", "normal", "high"), thresholds=(10, 20), scale=10)
SWITCH = Source(states=("shut", "open"))


@pytest.mark.parametrize(
    ("source", "raw", "value"),
    [
        (Source(scale=0.1, offset=-40), "500", 10),
        (Source(), True, 1),
        (Source(), "OFF", 0),
        (SWITCH, " Open", 1),
        (SWITCH, True, 1),
        (SWITCH, "0", 0),
        (Source(states=("on", "off")), False, 1),
        (Source(states=("healthy", "90", "80")), 80.0, 2),
        (Source(states=("healthy", "1", "2")), 0, 0),
        (Source(states=("none", "some")), "none", 0),
        (Source(states=("shut", "open"), codes={"7": "open", "zu": "shut"}), 7, 1),
        (LEVELS, 0.5, 0),
        (LEVELS, 2, 2),
        (LEVELS, "high", 2),
    ],
)
def test_raw_values(source, raw, value):
    assert source.convert(raw) == value


@pytest.mark.parametrize(("source", "raw"), [(SWITCH, 0.5), (Source(states=("1", "2")), 0)])
def test_a_number_is_never_forced_into_a_state(source, raw):
    with pytest.raises(PayloadError, match="not a state"):
        source.convert(raw)


@given(st.lists(st.floats() | st.just(-9999.0)), st.sampled_from([1, -0.1, 1e20]), st.booleans())
def test_a_column_converts_as_its_values_do(raw, scale, cut):
    source = LEVELS if cut else Source(scale=scale, offset=3, sentinels=(-9999, "err"))
    expected = [source.convert(each) for each in raw]
    np.testing.assert_array_equal(source.convert_array(np.array(raw)), expected)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"topic": "a/#/b"}, "whole last level"),
        ({"scale": 0}, "scale"),
        ({"time_zone": "Mars"}, "time zone"),
        ({"measurement": "oil"}, "applies only"),
        ({"format": "influx"}, "needs a field"),
        ({"quality_field": "q"}, "good_quality"),
        ({"thresholds": (1,)}, "one more state"),
        ({"states": ("shut", "open"), "codes": {"1": "opne"}}, "did you mean 'open'"),
        ({"states": ("shut", "open"), "scale": 2}, "thresholds"),
        ({"format": "sparkplug", "field": "p", "topic": "spBv1.0/#"}, "GROUP"),
    ],
)
def test_keys_that_make_no_sense_are_refused(keys, complaint):
    with pytest.raises(InputError, match=complaint):
        Source(**keys)
