import pytest

from benchwatch_adapters.mqtt.messages import Message
from benchwatch_adapters.payloads.decoder import Decoder
from benchwatch_adapters.payloads.source import Source
from benchwatch_adapters.payloads.sparkplug.schema import Payload
from tests.support.payloads import SPARKPLUG, T, rows

BORN = {
    "i8": -128,
    "i16": -5,
    "i32": -70000,
    "i64": -(2**40),
    "u8": 200,
    "u16": 65531,
    "u32": 4294967291,
    "u64": 2**63,
    "f": 4.25,
    "d": 4.2,
    "b": 1,
    "s": 7.5,
}
FIELDS = [*BORN, "pump/rpm"]


class Host:
    def __init__(self, rebirth=False):
        keys = {"topic": "spBv1.0/g/DDATA/n/dev", "format": "sparkplug", "rebirth": rebirth}
        self.decoder = Decoder([Source(field=field, **keys) for field in FIELDS], "data")
        self.causes = []

    def hear(self, kind, payload=None, at=0, device="dev"):
        topic = f"spBv1.0/g/{kind}/n" + (f"/{device}" if kind[0] == "D" else "")
        data = SPARKPLUG[kind] if payload is None else payload.SerializeToString()
        readings, rejections = self.decoder.decode([Message(topic, data, False, T + at)])
        self.causes += [rejection.cause for rejection in rejections]
        return {FIELDS[channel]: (time, value) for time, channel, value in rows(readings)}

    def born(self):
        self.hear("NBIRTH")
        self.hear("DBIRTH")
        return self


def data(seq, value=1, alias=1):
    return Payload(timestamp=T * 1000, seq=seq, metrics=[{"alias": alias, "int_value": value}])


def test_an_independent_encoders_session():
    host = Host()
    assert host.decoder.topics == ["spBv1.0/g/+/n/#"]
    assert host.hear("NBIRTH") == {}
    assert host.hear("DBIRTH") == {name: (0, value) for name, value in BORN.items()}
    assert host.hear("DDATA") == {
        "i16": (0.5, -6),
        "d": (1, None),  # is_null; the historical f is left out
        "u8": (1, None),  # stale
        "u16": (1, 9),
        "pump/rpm": (1, 900),
    }
    assert host.hear("NDEATH") == dict.fromkeys(FIELDS, (None, None))
    assert host.causes == []


@pytest.mark.parametrize("sent", [65531, 4294967291])
def test_a_negative_int16_of_either_width(sent):
    assert Host().born().hear("DDATA", data(2, sent)) == {"i16": (0, -5)}


def test_each_birth_rebuilds_the_aliases():
    host = Host().born()
    host.hear("DBIRTH", Payload(seq=2, metrics=[{"name": b"u8", "alias": 1, "datatype": 5}]))
    assert host.hear("DDATA", data(3)) == {"u8": (0, 1)}
    assert host.hear("DDATA", data(4, alias=2)) == {}
    host.hear("NBIRTH")
    assert host.hear("DDATA", data(1)) == {}
    assert host.causes == ["unknown_alias"] * 2


def test_an_integer_is_not_read_without_its_type():
    host = Host()
    metrics = [{"name": b"i16", "int_value": 65531}, {"name": b"d", "double_value": 1}]
    assert host.hear("DDATA", Payload(metrics=metrics)) == {"d": (None, 1)}
    assert host.causes == ["unknown_alias"]


def test_deaths():
    host = Host().born()
    assert host.hear("NDEATH", Payload(metrics=[{"name": b"bdSeq", "long_value": 2}])) == {}
    assert host.hear("DDEATH", Payload(seq=2), device="other") == {}
    assert host.hear("DDEATH", Payload(seq=3)) == dict.fromkeys(FIELDS, (None, None))
    assert host.hear("DDATA", data(4)) == {}


def test_the_sequence_wraps_and_forgives_reordering():
    host = Host(rebirth=True).born()
    for count in range(2, 600):
        assert host.hear("DDATA", data(count % 256, count), at=count)
    assert host.hear("DDATA", data(601 % 256), at=600)
    assert host.hear("DDATA", data(600 % 256), at=601) == {}  # overtaken
    assert host.hear("DDATA", data(601 % 256), at=601)  # some nodes never count on
    assert host.hear("DDATA", data(602 % 256), at=700)
    assert (host.causes, host.decoder.requests(T + 700)) == ([], [])


@pytest.mark.parametrize("rebirth", [False, True])
def test_a_lasting_gap_is_counted_and_asks_for_a_birth_only_if_allowed(rebirth):
    host = Host(rebirth).born()
    host.hear("DDATA", data(5))
    assert host.decoder.requests(T + 1) == []
    assert [len(host.decoder.requests(T + at)) for at in (3, 4, 40)] == [rebirth, 0, rebirth]
    host.hear("DDATA", data(6), at=41)
    assert host.causes == ["sequence_gap"]
    assert host.born().decoder.requests(T + 100) == []


def test_a_gap_withdraws_the_held_values_and_keeps_the_aliases():
    host = Host().born()
    host.hear("DDATA", data(5))
    heard = host.hear("DDATA", data(6, value=7), at=3)
    assert heard.pop("i16")[1] == 7
    assert {value for _, value in heard.values()} == {None}


def test_a_node_never_heard_is_asked_for_its_birth():
    [(topic, command)] = Host(rebirth=True).decoder.requests(T)
    assert topic == "spBv1.0/g/NCMD/n"
    assert command == SPARKPLUG["NCMD"]


def test_a_birth_that_may_have_been_lost_ends_the_aliases():
    host = Host().born()
    for seq in range(2, 9):
        assert host.hear("DDATA", data(seq))
    assert host.hear("DDATA", data(2), at=1) == {}
    assert host.hear("DDATA", data(3), at=4) == dict.fromkeys(FIELDS, (None, None))
    assert host.born().hear("DDATA", data(2), at=5)


def test_a_new_sensor_of_a_known_node_asks_for_a_birth_and_a_dropped_node_is_forgotten():
    host = Host(rebirth=True).born()
    sources = host.decoder._sources
    assert Decoder(sources[1:], "data", host.decoder).requests(T) == []
    fewer = Decoder(sources[:2], "data", host.decoder)
    assert len(Decoder(sources, "data", fewer).requests(T)) == 1
    elsewhere = Source(topic="spBv1.0/g/NDATA/other", format="sparkplug", field="f")
    host.decoder = Decoder(sources, "data", Decoder([elsewhere], "data", host.decoder))
    assert host.hear("DDATA", data(2)) == {}
