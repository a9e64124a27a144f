"""Decoding a few messages, and example payloads of every kind."""

from benchwatch_adapters.mqtt.messages import Message
from benchwatch_adapters.payloads.decoder import Decoder
from benchwatch_adapters.payloads.source import Source

T = 1_800_000_000
NOW = T + 100.0

# The source's keys, a payload, and its samples as (seconds after T or None, value).
EXAMPLES = {
    "bare": ({}, "4.2", [(None, 4.2)]),
    "nested": ({"field": "oil.p"}, '{"oil":{"p":"4.2"}}', [(None, 4.2)]),
    "telegraf": (
        {"format": "telegraf", "measurement": "oil", "match": {"rig": "a"}, "field": "p"},
        '{"metrics":[{"name":"oil","tags":{"rig":"b"},"fields":{"p":9},"timestamp":1800000000},'
        '{"name":"oil","tags":{"rig":"a"},"fields":{"p":4.2},"timestamp":1800000000}]}',
        [(0, 4.2)],
    ),
    "influx": (
        {"format": "influx", "measurement": "oil", "field": "n"},
        "# note\noil,rig=a p=4.2,n=900i 1800000000000000000\r\n\nair n=1\noil,rig=a n=7u",
        [(0, 900), (None, 7)],
    ),
    "kepware": (
        {"format": "kepware", "field": "C.D.P"},
        '{"values":[{"id":"C.D.T","v":9,"q":true,"t":1},{"id":"C.D.P","v":4.2,"q":true,'
        '"t":1800000000000},{"id":"C.D.P","v":0,"q":false,"t":1800000000500}]}',
        [(0, 4.2), (0.5, None)],
    ),
    "senml": (
        {"format": "senml", "field": "oil/p"},
        '[{"bn":"oil/","bt":1.8e9,"n":"p","v":4.2},{"bv":4,"n":"p","t":1,"v":0.5}]',
        [(0, 4.2), (1, 4.5)],
    ),
    "tasmota": (
        {"field": "DS18B20.Temperature", "time_field": "Time", "time_zone": "Europe/Berlin"},
        '{"Time":"2027-01-15T09:00:00","DS18B20":{"Temperature":88},"TempUnit":"C"}',
        [(0, 88)],
    ),
    "node-red": (
        {"field": "payload", "match": {"topic": "p"}},
        '{"topic":"p","payload":4.2}',
        [(None, 4.2)],
    ),
    "array": (
        {"field": "p", "time_field": "t0", "interval_field": "dt"},
        '{"t0":1800000000,"dt":0.25,"p":[4.2,4.3]}',
        [(0, 4.2), (0.25, 4.3)],
    ),
}

# Written by pysparkplug 0.6.1 and its copy of Eclipse Tahu's schema. It needs paho-mqtt 1, so it
# cannot be installed beside benchwatch. test_sparkplug.py says what the bytes hold.
SPARKPLUG = {
    "NBIRTH": bytes.fromhex("0880a0f1c2b13412120a0562645365711880a0f1c2b134200458031800"),
    "DBIRTH": bytes.fromhex(
        "0880a0f1c2b134120b0a02693810002001508001120d0a036931361001200250fbff03120f0a036933321002"
        "20035090ddfbff0f12140a0369363410032004588080808080e0ffffff01120b0a0275381004200550c80112"
        "0d0a037531361005200650fbff03120f0a037533321006200750fbffffff0f12140a03753634100720085880"
        "808080808080808001120c0a016610082009650000884012100a01641009200a69cdcccccccccc104012090a"
        "0162100a200b7001120c0a0173100b200c7a03372e351801"
    ),
    "DDATA": bytes.fromhex(
        "08e8a7f1c2b134120d100118f4a3f1c2b13450faff03120410093801120910082801650000803f121610044a"
        "100a075175616c6974791205080318f4035009121610054a100a075175616c6974791205080318c001500912"
        "250a0470756d70201392011a12100a0372706d200a690000000000208c40220450756d7028001802"
    ),
    "NDEATH": bytes.fromhex("120b0a05626453657120045803"),
    "NCMD": bytes.fromhex("0880a0f1c2b134121a0a144e6f646520436f6e74726f6c2f52656269727468200b7001"),
}


def rows(readings):
    """(seconds after T, channel, value), with None for NaN."""
    return [
        (None if time != time else round(time - T, 4), channel, None if value != value else value)
        for time, channel, value in zip(*(column.tolist() for column in readings), strict=True)
    ]


def decode(payload, clock="data", retained=False, **keys):
    """One source's samples, and the causes of any rejections."""
    data = payload.encode() if isinstance(payload, str) else payload
    decoder = Decoder([Source(topic="t", **keys)], clock)
    readings, rejections = decoder.decode([Message("t", data, retained, NOW)])
    return [(time, value) for time, _, value in rows(readings)], [r.cause for r in rejections]
