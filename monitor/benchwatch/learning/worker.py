"""Rounds of learning in a child process, which takes its memory along when it ends.

The parent sends its config as one line, and the child answers with one once it has learned.
All else goes through the store, so either may be killed at any moment.
"""

import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

import msgspec

from benchwatch.config import Config
from benchwatch.config.values import decode_duration
from benchwatch.learning.trainer import Trainer
from benchwatch_adapters.store import LockedError, Store, StoreError
from benchwatch_bn.errors import InputError


class Outcome(msgspec.Struct):
    has_learned: bool = False
    is_locked: bool = False
    problem: str = ""
    trace: str = ""  # if the problem is a bug
    cpu_seconds: float = 0.0


class WorkerError(Exception):
    """A round failed. If a bug is the cause, the child's traceback is in `trace`."""

    def __init__(self, problem: str, trace: str = "") -> None:
        super().__init__(problem)
        self.trace = trace
        self.add_note(trace)


class Worker:
    """The parent's side. The child starts with the first round, and lasts until `stop`."""

    def __init__(self) -> None:
        self.cpu_seconds = 0.0  # of all its children
        self._child: subprocess.Popen[bytes] | None = None

    def learn(self, config: Config) -> bool:
        """As `Trainer.learn`. Raises LockedError if another process is learning."""
        if self._child is None or self._child.poll() is not None:
            self.stop()
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
                start_new_session=True,  # Ctrl-C is the parent's to handle
            )
        child = self._child
        assert child.stdin
        assert child.stdout
        with suppress(BrokenPipeError):
            # MessagePack, as JSON has no infinity.
            child.stdin.write(b64encode(msgspec.msgpack.encode(config, enc_hook=float)) + b"\n")
            child.stdin.flush()
        if not (line := child.stdout.readline()).endswith(b"\n"):
            code = child.wait()
            how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            raise WorkerError(f"the learning process ended ({how})")
        outcome = msgspec.json.decode(line, type=Outcome)
        self.cpu_seconds += outcome.cpu_seconds
        if outcome.is_locked:
            raise LockedError(outcome.problem)
        if outcome.problem:
            raise WorkerError(outcome.problem, outcome.trace)
        return outcome.has_learned

    def interrupt(self) -> None:
        """From any thread. A round that is under way fails, and stores nothing."""
        if child := self._child:
            child.kill()

    def stop(self) -> None:
        if child := self._child:
            self._child = None
            with suppress(BrokenPipeError), child:
                child.kill()


def _serve() -> None:
    # systemd signals every process of a service, and this one is to end with its parent.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    known, counted = b"", 0.0
    while True:
        try:
            if (request := requests.get()) != known:
                config = msgspec.msgpack.decode(request, type=Config, dec_hook=decode_duration)
                store = Store(Path(config.state_dir), create=False)
                trainer, known = Trainer(config, store), request
            with store.learning_lock(wait=0):
                outcome = Outcome(has_learned=trainer.learn(time.time()))
        except (InputError, StoreError) as error:
            outcome = Outcome(is_locked=isinstance(error, LockedError), problem=str(error))
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
            outcome = Outcome(problem=problem, trace=traceback.format_exc())
        outcome.cpu_seconds = time.process_time() - counted
        counted += outcome.cpu_seconds
        answers.write(msgspec.json.encode(outcome) + b"\n")
        answers.flush()


def _listen(requests: SimpleQueue[bytes]) -> None:
    """The pipe closes when the parent dies, however it dies."""
    try:
        for line in sys.stdin.buffer:
            requests.put(b64decode(line))
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve()
