"""Mutated payloads through every decoder and through discovery: none may raise or take long."""

import random
import re
from collections import Counter
from contextlib import suppress
from functools import partial

import numpy as np

from benchwatch.broker.discovery import draft
from benchwatch_adapters.mqtt.messages import MAX_PAYLOAD, Message
from benchwatch_adapters.payloads.decoder import Decoder
from benchwatch_adapters.payloads.source import Source
from benchwatch_bn.errors import InputError
from tests.benchmarks.common import cpu_seconds, header, row
from tests.support.payloads import EXAMPLES, NOW, SPARKPLUG

SOURCES = [Source(topic=kind, **keys) for kind, (keys, _, _) in EXAMPLES.items()] + [
    Source(topic="spBv1.0/g/DDATA/n/d", format="sparkplug", field="i16", rebirth=True),
    Source(topic="spBv1.0/g/DDATA/n/d", format="sparkplug", field="s", states=("a", "b")),
    Source(topic="bare", states=("a", "b")),
]
SEEDS = [(kind, payload.encode()) for kind, (_, payload, _) in EXAMPLES.items()] + [
    (f"spBv1.0/g/{kind}/n" + "/d" * (kind[0] == "D"), payload)
    for kind, payload in SPARKPLUG.items()
]
ODD = [
    *b'null true NaN -1 0 1e308 -1e308 1e999 [] {} [[1]] [{}] {"a":1} "" "x" "\\ud800"'.split(),
    *b'"nan" "inf" "0001-01-01T00:00:00" "9999-12-31T23:59:59-23:59" \\ " , = \xff \0'.split(),
    b"9" * 400,
    b"9" * 5000,
    b"\n",
]
TOKEN = re.compile(rb'"[^"]*"|[-\w.]+|\[[^][]*\]|\{[^{}]*\}')
# Repeated up to the size limit, these would stall a parser that backtracks.
REPEATS = [
    b"[",
    b'"',
    b"\\",
    b'\\"',
    b"a,",
    b"a=",
    b" ",
    b"\n",
    b'm a="\n',
    b"m a=1\n",
    b"1",
    b"{},",
]


def mutate(payload, rng):
    for _ in range(rng.randrange(3)):
        tokens = [TOKEN.search(payload, rng.randrange(len(payload) + 1)) for _ in range(2)]
        at = rng.randrange(len(payload) + 1)
        start, end = tokens[0].span() if tokens[0] and rng.random() < 0.7 else (at, at + 1)
        new = rng.choice([rng.choice(ODD)] * 3 + [rng.randbytes(1), (tokens[1] or [b""])[0]])
        payload = payload[:start] + new + payload[end:]
    return payload


def fuzz(count, seed=0):
    rng, outcomes = random.Random(seed), Counter()
    decoders = [Decoder(SOURCES, clock) for clock in ("arrival", "data")]
    for start in range(0, count, 20):
        messages = [
            Message(topic, mutate(payload, rng), rng.random() < 0.1, NOW + start)
            for topic, payload in rng.choices(SEEDS, k=20)
        ]
        for decoder in decoders:
            readings, rejections = decoder.decode(messages)
            assert not np.isinf([readings.times, readings.values]).any(), messages
            assert all(len(each.detail.encode()) < 1000 for each in rejections), messages
            outcomes.update([each.cause for each in rejections] + ["read"] * len(readings.times))
        with suppress(InputError):
            draft(messages)
    return outcomes


def slowest():
    payloads = (
        head + piece * ((MAX_PAYLOAD - 5) // len(piece)) + tail
        for piece in REPEATS
        for head, tail in ((b"", b""), (b"[", b"{}]"), (b"m ", b""))
    )
    return max(
        cpu_seconds(partial(Decoder(SOURCES, "data").decode, [Message(topic, payload)]))
        for payload in payloads
        for topic in dict(SEEDS)
    )


def main():
    count = 200_000
    outcomes = fuzz(count, seed=1)
    header("What", "Result")
    row(f"{count:,} mutated messages", f"no crash; {len(outcomes) - 1} causes of refusal reached")
    row("Slowest repetitive payload of 1 MiB", f"{slowest():.2f} s")


if __name__ == "__main__":
    main()
