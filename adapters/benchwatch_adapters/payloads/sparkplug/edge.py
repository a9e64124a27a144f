"""Just enough of an edge node to send a log: numbered data messages with named metrics."""

from collections import Counter
from typing import Any

from benchwatch_adapters.payloads.source import Source
from benchwatch_adapters.payloads.sparkplug import schema
from benchwatch_adapters.payloads.sparkplug_topics import split_topic


class EdgeNodes:
    def __init__(self) -> None:
        self._sent = Counter[str]()

    def payload(self, topic: str, milliseconds: int, values: list[tuple[Source, Any]]) -> bytes:
        node = split_topic(topic)[0]
        payload = schema.Payload(timestamp=milliseconds, seq=self._sent[node] % 256)
        self._sent[node] += 1
        for source, raw in values:
            datatype = schema.STRING if source.states else schema.DOUBLE
            metric = payload.metrics.add(name=(source.field or "").encode(), datatype=datatype)
            if raw is None:
                metric.is_null = True
            elif source.states:
                metric.string_value = raw.encode()
            else:
                metric.double_value = raw
        return bytes(payload.SerializeToString())
