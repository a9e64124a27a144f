import socket
from contextlib import suppress
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5, MQTTv311, topic_matches_sub
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from benchwatch_adapters.mqtt.frames import FrameError, Framer
from benchwatch_adapters.mqtt.topics import covers, widest

PINGRESP = b"\xd0\x00"


def length(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + length(number >> 7)


def packet(version5, topic, payload, packet_id, retained, properties):
    body = len(topic.encode()).to_bytes(2) + topic.encode()
    body += packet_id.to_bytes(2) if packet_id else b""
    body += (length(properties) + bytes(properties) if version5 else b"") + payload
    return bytes([0x30 | 2 * bool(packet_id) | retained]) + length(len(body)) + body


publishes = st.tuples(
    st.sampled_from(["a", "é/b", "urgent"]),
    st.sampled_from([0, 1, 120, 130, 20_000]).map(lambda size: b"\x30" * size),
    st.sampled_from([0, 1, 65535]),
    st.booleans(),
    st.sampled_from([0, 5, 300]),
)


@given(st.booleans(), st.lists(publishes), st.lists(st.integers(0, 600)))
def test_any_cutting_of_the_stream_gives_the_same_packets(version5, sent, cuts):
    stream = b"".join(packet(version5, *each) + PINGRESP for each in sent)
    framer, bounds = Framer(version5, "urgent".__eq__), [0, *sorted(cuts), None]
    read = [framer.feed(stream[start:end], 0) for start, end in pairwise(bounds)]
    readings = [each for each in sent if each[0] != "urgent"]
    assert [(m.topic, m.payload, m.retained) for frames in read for m in frames.readings] == [
        (topic, payload, retained) for topic, payload, _, retained, _ in readings
    ]
    assert [number for frames in read for _, number in frames.urgent] == [
        each[2] for each in sent if each[0] == "urgent"
    ]
    acks = b"".join(b"\x40\x02" + each[2].to_bytes(2) for each in readings if each[2])
    assert b"".join(frames.acks for frames in read) == acks
    assert b"".join(frames.control for frames in read) == PINGRESP * len(sent)


def paho_on_a_socket(version5):
    client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5 if version5 else MQTTv311)
    client._sock, other_end = socket.socketpair()
    client._sock.setblocking(False)
    other_end.setblocking(False)
    client._max_inflight_messages = 0
    return client, other_end


def waiting(end):
    with suppress(BlockingIOError):
        return end.recv(1 << 20)
    return b""


words = st.text(st.characters(categories=["L", "N", "Zs"], include_characters="/$"), min_size=1)
payloads = st.builds(bytes.__mul__, st.binary(max_size=20), st.sampled_from([1, 7, 900]))
random_publishes = st.tuples(words, payloads, st.integers(0, 1), st.booleans(), st.lists(words))


@given(st.booleans(), st.lists(random_publishes, max_size=6), st.lists(st.integers(0, 20_000)))
def test_random_packets_are_read_and_acknowledged_as_by_paho(version5, sent, cuts):
    (writer, written), (reader, to_read) = paho_on_a_socket(version5), paho_on_a_socket(version5)
    with writer._sock, written, reader._sock, to_read:
        for topic, payload, qos, retain, notes in sent:
            properties = Properties(PacketTypes.PUBLISH)
            for note in notes:
                properties.UserProperty = note, note * 9
            writer.publish(topic, payload, qos, retain, properties if version5 else None)
        stream, theirs = waiting(written), []
        reader.on_message = lambda _c, _u, m: theirs.append((m.topic, m.payload, bool(m.retain)))
        to_read.sendall(stream)
        for _ in sent:
            reader.loop_read()
            reader.loop_write()
        acks = waiting(to_read)
    framer, bounds = Framer(version5, lambda _: False), [0, *sorted(cuts), None]
    read = [framer.feed(stream[start:end], 0) for start, end in pairwise(bounds)]
    assert len(theirs) == len(sent)
    assert [(m.topic, m.payload, m.retained) for each in read for m in each.readings] == theirs
    assert b"".join(each.acks for each in read) == acks


@given(st.booleans(), st.lists(st.binary()))
def test_noise_raises_nothing_but_a_frame_error(version5, chunks):
    framer = Framer(version5, lambda _: False)
    with suppress(FrameError):
        for chunk in chunks:
            framer.feed(b"\x32" + chunk, 0)


def paths(*levels):
    return st.lists(st.sampled_from(levels), min_size=1, max_size=3).map("/".join)


filters = st.just("#") | st.builds(str.__add__, paths("a", "$b", "+"), st.sampled_from(["", "/#"]))


@given(st.lists(filters), paths("a", "$b", ""))
def test_filters_match_as_pahos_do(wanted, topic):
    matches = [topic_matches_sub(each, topic) for each in wanted]
    assert [covers(each, topic) for each in wanted] == matches
    assert any(covers(each, topic) for each in widest(wanted)) == any(matches)
