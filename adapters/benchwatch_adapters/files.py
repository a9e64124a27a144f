"""Writing a file whole or not at all, and finding and reading secrets."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchwatch_bn.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path beside `path` to write to, and rename it into place only on success."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
    if path.exists() and not path.is_file():  # a device or pipe, such as /dev/stdout
        yield path
        return
    target = path.resolve()
    aside = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        yield aside
        aside.replace(target)
    finally:
        aside.unlink(missing_ok=True)


def locate(name: str, folder: Path) -> Path:
    """The systemd credential of that name, if there is one, or else the file in `folder`."""
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    if credentials and Path(credentials, name).exists():
        return Path(credentials, name)
    return folder / Path(name).expanduser()


def read_secret(name: str, key: str) -> str:
    """A message names the config's `key` but not the file, as people put the secret there."""
    try:
        return Path(name).read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise InputError(f"cannot read {key}: {reason}") from None
