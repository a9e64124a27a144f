"""A config from its TOML file and the environment."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from benchwatch.config.checks import check_config, naming
from benchwatch.config.convert import convert
from benchwatch.config.schema import Config
from benchwatch.config.times import machine_zone
from benchwatch_adapters.files import locate
from benchwatch_bn.errors import InputError

MAX_BYTES = 4 << 20
_PREFIX = "BENCHWATCH_"


def load_config(path: Path) -> Config:
    """Read and check a config. File names in the result are absolute, and its zone is known."""
    with naming(str(path)):
        config = parse_config(_read(path), os.environ)
    # Follow links, so that every way to name the config leads to the same store.
    path = path.resolve()
    state_dir = path.parent / Path(config.state_dir or f"{path.stem}.state").expanduser()
    token_file = config.http.token_file and str(locate(config.http.token_file, path.parent))
    return replace(
        config,
        state_dir=str(state_dir),
        broker=config.broker.beside(path.parent),
        http=replace(config.http, token_file=token_file),
        log=replace(config.log, time_zone=config.log.time_zone or machine_zone()),
    )


def parse_config(text: str, environment: Mapping[str, str] | None = None) -> Config:
    data = _parse_toml(text)
    for variable, value in sorted((environment or {}).items()):
        if variable.startswith(_PREFIX):
            with naming(variable):
                _override(data, variable.removeprefix(_PREFIX).lower().split("__"), value)
    config = convert(data, Config)
    check_config(config)
    return config


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"a config may have at most {MAX_BYTES >> 20} MB; is this a log?")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the config: {error.strerror}") from None
    except UnicodeError:
        raise InputError("a config must be TOML text, saved as UTF-8") from None


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}") from None
    except RecursionError:
        raise InputError("not valid TOML: nested too deeply") from None


def _override(table: dict[str, Any], keys: list[str], value: str) -> None:
    if len(keys) == 1 and keys[0] not in Config.__struct_fields__:
        return  # not ours, such as a wrapper script's BENCHWATCH_HOME
    for key in keys[:-1]:
        table = table.setdefault(_spelling(table, key), {})
        if not isinstance(table, dict):
            raise InputError(f"{key} is not a table")
    is_compound = value.startswith(("[", "{"))
    table[_spelling(table, keys[-1])] = _parse_toml(f"v = {value}")["v"] if is_compound else value


def _spelling(table: Mapping[str, object], key: str) -> str:
    """A variable's name has no small letters or hyphens, though a sensor's may."""
    return next((own for own in table if own.lower().replace("-", "_") == key), key)
