"""The examples of docs/payloads.md work."""

import re
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_adapters.payloads.source import Source
from benchwatch_adapters.rejections import RejectionCause
from tests.support.payloads import decode

PAGE = (Path(__file__).parents[3] / "docs" / "payloads.md").read_text()
FORMATS = re.findall(r"^\| [\w -]+ \| `([^`]+)`[^|]*\|(.*)\|$", PAGE.split("\n## ")[1], re.M)


@pytest.mark.parametrize(("payload", "keys"), FORMATS)
def test_each_format_is_read_with_the_keys_shown(payload, keys):
    samples, causes = decode(payload, **tomllib.loads("\n".join(re.findall("`(.*?)`", keys))))
    assert (samples[-1][1] in (4.2, 88), causes) == (True, [])


def test_every_key_and_cause_is_described():
    names = (
        *Source.__struct_fields__,
        *BrokerSettings.__struct_fields__,
        *get_args(RejectionCause),
    )
    assert [name for name in names if f"`{name}`" not in PAGE] == []
    assert len(FORMATS) == 13
