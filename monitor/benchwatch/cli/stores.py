"""The CLI's way to a bench's store, and through it to the daemon."""

import getpass
import math
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from benchwatch.cli.console import console, errors, progress
from benchwatch.config import Config, load_config
from benchwatch.config.times import parse_moment
from benchwatch_adapters.store import LockedError, Store, StoreError
from benchwatch_bn.errors import InputError

REPLY_SECONDS = 30.0


class _Reply(msgspec.Struct):
    ok: bool
    message: str
    offer: str | None = None


@contextmanager
def opened(
    config_path: Path, writes: bool = False, create: bool = False
) -> Iterator[tuple[Config, Store]]:
    """A config and its store. A command that writes names the store, lest it be the wrong one."""
    config = load_config(config_path)
    with Store(Path(config.state_dir), create) as store:
        if writes:
            console.print(f"Store: {store.path}")
        try:
            yield config, store
        except UnicodeEncodeError as error:  # a file's name or an argument, which the store keeps
            raise InputError(f"{error.object[:80]!r} is not valid {error.encoding} text") from None


def who(by: str | None) -> str:
    try:
        return by or getpass.getuser()
    except (KeyError, OSError):
        raise InputError("this user has no login name; give --by") from None


def moment(text: str | None, config: Config, store: Store) -> float | None:
    """Unix time, ISO 8601 (in the bench's zone without an offset) or `now`."""
    if text is None:
        return None
    return present(config, store) if text == "now" else parse_moment(text, config)


def present(config: Config, store: Store) -> float:
    if config.clock == "arrival":
        return time.time()
    latest = store.history.timelines()[store.history.live].last
    if math.isinf(latest):
        raise InputError("under the data clock there is no `now` until the bench has sent data")
    return latest


def send(config: Config, store: Store, verb: str, by: str | None, **fields: object) -> str:
    """Have the daemon carry out a command, or stand in if none runs. Returns the command's id."""
    from benchwatch.store.identity import layout_of

    if verb in ("label", "close", "retract", "rezero", "rebaseline"):
        layout_of(config, store)  # learning follows, so refuse first what would fail then
    name = uuid.uuid4().hex[:12]
    payload = msgspec.json.encode({"id": name, "time": time.time(), "by": who(by)} | fields)
    try:
        with store.daemon_lock(config.bench, wait=0):
            answer = _carry_out(config, store, verb, payload)
    except LockedError:
        answer = _ask_daemon(config, store, verb, payload)
    reply = msgspec.json.decode(answer, type=_Reply)
    message = f"{reply.message} (--{reply.offer})" if reply.offer else reply.message
    if not reply.ok:
        raise InputError(message)
    console.print(message)
    return name


def _carry_out(config: Config, store: Store, verb: str, payload: bytes) -> bytes:
    from benchwatch.store import Recorder, restore_pipeline
    from benchwatch.store.review import review

    now = time.time()
    pipeline = restore_pipeline(config, store, now)
    findings = review(config, store, verb, payload, pipeline.time, now)
    events = pipeline.command(verb, payload, now, review=findings)
    Recorder(config, store).record(events, now)
    return msgspec.json.encode(events[-1])


def _ask_daemon(config: Config, store: Store, verb: str, payload: bytes) -> bytes:
    ticket, deadline = store.inbox.submit(verb, payload), time.monotonic() + REPLY_SECONDS
    try:
        while time.monotonic() < deadline:
            if reply := store.inbox.reply(ticket):
                return reply
            try:  # the lock may have been another command's, or the daemon may have stopped
                with store.daemon_lock(config.bench, wait=0.05):
                    return _carry_out(config, store, verb, payload)
            except LockedError:
                continue
    finally:
        store.inbox.withdraw(ticket)
    raise StoreError(f"the daemon on {store.path} did not answer in {REPLY_SECONDS:.0f} s")


def learn_now(config: Config, store: Store) -> None:
    """Bring the model in step with the labels, so that `replay` and `model show` are current."""
    from benchwatch.learning import Trainer

    try:
        with store.learning_lock(REPLY_SECONDS), progress("Learning") as report:
            Trainer(config, store).learn(time.time(), report)
    except LockedError:
        errors.print("Another process is learning; the model will follow.")
    warn_if_held(store)


def warn_if_held(store: Store) -> None:
    if held := store.models.held():
        errors.print(f"warning: version {held} is held; `model release` lets the latest diagnose")
