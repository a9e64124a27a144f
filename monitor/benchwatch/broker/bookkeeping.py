"""Telling a gateway's own bookkeeping from its sensors, by the names that it uses."""

import re

from benchwatch_adapters.payloads.quality import VALUE_WORDS
from benchwatch_adapters.payloads.records import is_name_key, key_words

_COUNTED = "seq|sequence|msg|message|event|serial|frame|packet|batch|record|sample|cycle|error|err"
# What the words of a name end in, or all that they are.
_KINDS = {
    "a counter or an id": re.compile(
        r"(.* )?(id|ids|uuid|guid|[a-z]?seq(no|nr|num)?|sequence|counter|uptime( ?sec)?|heartbeat"
        rf"|({_COUNTED}) ?(id|no|nr|num|number|count|cnt|index))|[cgsu]id|index|idx|sn|no|nr"
    ),
    "a version or a checksum": re.compile(
        r"(.* )?(version( major| minor)?|ver|revision|firmware|schema|hash|crc|checksum)|rev|fw"
    ),
    "a status or an error code": re.compile(
        r"(.* )?((error|err|status|fault|result|return|response|reason|quality) ?codes?|errno)"
        r"|(last )?(errors?|err)|code|status|rc|success|quality|qc|qx"
    ),
    "metadata": re.compile(r"(.* )?(data ?type|type|qos|retain|retained|picoseconds|nanos)"),
}
_SECTIONS = re.compile(r"(.* )?(meta ?data|metas?|version)|errors?|status code")
_DESCRIPTIONS = re.compile(
    r"(.* )?(min|max|minimum|maximum|low|high|limit|range|scale|factor|offset|decimals|precision"
    r"|deadband|size|length|address|addr|register|interval|period|rate|valid|good)( value)?"
)


def bookkeeping(name: str) -> str | None:
    """What a field or topic holds, if not a reading."""
    keys = re.split(r"[./]", name)
    while len(keys) > 1 and keys[-1].lower() in VALUE_WORDS:
        keys.pop()
    *sections, last = (" ".join(key_words(key)) for key in keys)
    if "/" not in name and any(map(_SECTIONS.fullmatch, sections)):
        return "metadata"
    return next((kind for kind, names in _KINDS.items() if names.fullmatch(last)), None)


def describes_a_value(key: str) -> bool:
    """Whether this key, beside one such as `value`, only says more about that."""
    return is_name_key(key) or bool(_DESCRIPTIONS.fullmatch(" ".join(key_words(key))))
