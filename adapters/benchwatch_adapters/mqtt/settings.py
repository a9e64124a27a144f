"""The `[broker]` table."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlsplit

import msgspec

from benchwatch_adapters.files import locate, read_secret
from benchwatch_bn.errors import InputError

_PORTS = {"mqtt": 1883, "tcp": 1883, "mqtts": 8883, "ssl": 8883}
_FILE_KEYS = ("password_file", "ca_file", "cert_file", "key_file")


class Address(NamedTuple):
    host: str
    port: int
    tls: bool


class BrokerSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The keys are described in docs/payloads.md. None of them holds a secret."""

    url: str = "mqtt://localhost:1883"
    client_id: str | None = None
    protocol: Literal["auto", "5", "3.1.1"] = "auto"
    keepalive: Annotated[int, msgspec.Meta(ge=1, le=65535)] = 10
    session_expiry: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 3600
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    def __post_init__(self) -> None:
        if not self.address.tls and (self.ca_file or self.cert_file):
            raise InputError("ca_file and cert_file need a url that starts with mqtts://")
        if self.key_file and not self.cert_file:
            raise InputError("key_file needs cert_file")
        if self.password_file and not self.username:
            raise InputError("password_file needs username")

    @property
    def address(self) -> Address:
        # No message repeats the URL, in case it holds a password.
        if "@" in self.url:
            raise InputError("url must not hold a user or password; use username and password_file")
        try:
            parts = urlsplit(self.url if "://" in self.url else f"mqtt://{self.url}")
            host, port = parts.hostname, parts.port
        except ValueError:
            host = port = None
        if not host or parts.scheme not in _PORTS or parts.path.strip("/") or parts.query:
            raise InputError("url must look like mqtt://host:1883 or mqtts://host:8883")
        return Address(host, port or _PORTS[parts.scheme], _PORTS[parts.scheme] == 8883)

    def beside(self, folder: Path) -> "BrokerSettings":
        """These settings with each relative file name taken as a systemd credential of that
        name, if there is one, and otherwise as a file in `folder`."""
        names = {key: name for key in _FILE_KEYS if (name := getattr(self, key))}
        paths = {key: str(locate(name, folder)) for key, name in names.items()}
        return msgspec.structs.replace(self, **paths)

    def read_password(self) -> str | None:
        if self.password_file is None:
            return None
        return read_secret(self.password_file, "broker.password_file")
