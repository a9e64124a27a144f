"""Round trips through our encoder and InfluxData's, and noise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from influxdb_client import Point

from benchwatch_adapters.mqtt.messages import Message
from benchwatch_adapters.payloads.decoder import Decoder
from benchwatch_adapters.payloads.encoder import Encoder
from benchwatch_adapters.payloads.influx import parse_influx
from benchwatch_adapters.payloads.source import Source
from benchwatch_adapters.readings import Readings
from tests.benchmarks.payload_fuzz import fuzz
from tests.support.payloads import NOW, T, rows

LAYOUTS = [
    {"topic": "t/#"},
    {"topic": "t", "match": {"rig": 3.0}, "time_field": "at.ms", "time_unit": "ms"},
    {"topic": "t", "quality_field": "ok?", "good_quality": (192.0,)},
    {"topic": "t", "format": "influx", "measurement": "o, il", "match": {"r=g": "a b\\"}},
    *({"topic": "t", "format": kind} for kind in ("telegraf", "kepware", "senml")),
    {"topic": "spBv1.0/g/DDATA/+/d", "format": "sparkplug"},
]
names = st.text(' ,="\\.é/ab', min_size=1, max_size=6)
numbers = st.floats(-1e200, 1e200) | st.just(np.nan)


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@given(st.lists(names, min_size=2, max_size=2, unique=True), st.lists(numbers, max_size=9))
def test_decoding_undoes_encoding(layout, fields, values):
    sources = [
        Source(field=fields[0], scale=2, **layout),
        Source(field=fields[1], states=("shut", "open"), **layout),
    ]
    times = T + np.arange(len(values)).repeat(2) / 10
    both = [each for value in values for each in (value * 2, float(value > 0))]
    sent = Readings(times, np.arange(len(both)) % 2, np.array(both))
    encoded = Encoder(sources).encode(sent)
    messages = [Message(topic, payload, False, NOW) for _, topic, payload in encoded]
    readings, rejections = Decoder(sources, "data").decode(messages)
    assert (rows(readings), rejections, len(messages)) == (rows(sent), [], len(values))
    np.testing.assert_array_equal(readings.times, times)


# That client leaves a backslash in a name unescaped, which the protocol cannot always tell apart.
keys = st.text(' ,="é/ab', min_size=1, max_size=6)
texts = st.text(' ,="\\\né#a', max_size=8)
fields = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**53), 2**53)


@given(
    st.lists(
        st.tuples(
            keys,
            st.dictionaries(keys, keys, max_size=3),
            st.dictionaries(keys, fields | st.booleans() | texts, min_size=1, max_size=3),
            st.none() | st.integers(0, 2**62),
        ),
        max_size=4,
    )
)
def test_line_protocol_from_influxdatas_client(points):
    parts = ("measurement", "tags", "fields", "time")
    lines = [Point.from_dict(dict(zip(parts, point, strict=True))) for point in points]
    parsed = parse_influx("\n".join(line.to_line_protocol() for line in lines).encode())
    assert [(p.measurement, p.tags, p.fields, p.time) for p in parsed] == points


def test_a_short_fuzz_run():
    causes = fuzz(3000)
    assert {"read", "malformed", "bad_value", "bad_time", "unknown_alias"} <= causes.keys()
