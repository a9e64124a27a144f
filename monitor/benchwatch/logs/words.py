"""What the words in a label column mean."""

import re
import unicodedata
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from difflib import get_close_matches

from benchwatch.config import Config
from benchwatch.config.renames import renamed_faults
from benchwatch.config.values import MAX_NAME
from benchwatch_adapters.logs.headings import fold, plain
from benchwatch_adapters.logs.numbers import is_missing
from benchwatch_bn.errors import InputError, suggestion

HEALTHY = "healthy"
PRESENT = "present"
_SURE_WORDS = frozenset({"healthy", "ok", "normal"})
HEALTHY_WORDS = (
    _SURE_WORDS
    | {"okay", "good", "nominal", "baseline", "pass", "normal_operation", "gesund"}
    | {"no_fault", "nofault", "no_faults", "fault_free", "faultfree", "no_failure", "no_anomaly"}
)
# These mean health only by saying no to the column's name.
NO_WORDS = frozenset({"0", "false", "no", "none", "absent", "off", "falsch"})
YES_WORDS = frozenset({"1", "true", "yes", "on", "wahr"})
_FAULTY_WORDS = frozenset({"fault", "faulty", "failure", "anomaly", "abnormal", "bad", "nok"})

# Columns whose cells may name any fault.
GENERAL_COLUMNS = "fault", "label", "state", "class", "condition", "status", "anomaly", "event"

_NEGATIONS = frozenset({"not", "non", "nicht", "n", "above", "below"})

States = Mapping[str, str]  # by fault; empty when all are healthy


def state_name(label: str, missing: Collection[str] = ()) -> str | None:
    """A label as a valid name, the same however it is typed; None if it says nothing."""
    word = plain(label)
    if "\ufffd" in word:
        raise InputError("is not in the log's encoding; set [log] encoding (or --encoding)")
    if word != "none" and (is_missing(word, missing) or word in ("unlabelled", "unlabeled")):
        return None
    with suppress(ValueError):
        if re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", word):
            return re.sub("[.+]", "_", f"{float(word.replace(',', '.')) + 0:.15g}")
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c)
    )
    whole = fold(re.sub(r"-$", " minus", letters))
    name = whole.encode("ascii", "ignore").decode().strip("_")
    if name and name == whole and len(name) <= MAX_NAME:
        return name
    return f"{name[:50] or 'state'}_{zlib.crc32((whole or word).encode()):08x}"


def resembles_health(name: str) -> bool:
    """`helthy` or `ok_warm`: learnt as a fault, it would raise an alarm on a healthy engine."""
    words = set(name.split("_"))
    if name in HEALTHY_WORDS or words & _NEGATIONS or name in ("unhealthy", "abnormal"):
        return False
    return bool(words & _SURE_WORDS or get_close_matches(name, ("healthy", "normal"), cutoff=0.8))


def _is_own_name(word: str) -> bool:
    """`2`, `yes` and `faulty` say that something is wrong, but not what."""
    return not re.fullmatch(r"[-\d_e]*", word) and word not in YES_WORDS | _FAULTY_WORDS | {PRESENT}


class Vocabulary:
    """Reads labels against the config's faults."""

    def __init__(self, config: Config) -> None:
        self._missing = config.log.missing
        self._chosen = {state_name(word) for word in config.log.healthy}
        self._faults = {state_name(fault): fault for fault in config.faults}
        self._faults |= {state_name(old): new for old, new in renamed_faults(config).items()}
        self._renamed = {
            (name, state_name(old)): new
            for name, fault in config.faults.items()
            for old, new in fault.renamed_states.items()
        }
        self._states = {
            name: {state_name(state) or state: state for state in fault.states}
            for name, fault in config.faults.items()
        }

    def of_fault(self, fault: str, label: str) -> States | None:
        """A cell of the column that labels `fault`."""
        if plain(label) in self._states[fault]:
            name: str | None = plain(label)
        elif (name := state_name(label, self._missing)) is None:
            return None
        state = self._renamed.get((fault, name)) or self._state(fault, str(name))
        if state not in self._states[fault].values() and not self._may_gain(fault, state):
            if self._faults.get(state) == fault and len(self._states[fault]) == 2:
                return {fault: list(self._states[fault].values())[1]}
            hint = "list it in its states, or give another fault a column of its own"
            raise InputError(f"is no state of {fault}; {hint}")
        return {} if state == HEALTHY else {fault: state}

    def of_bench(self, label: str, owner: str | None = None) -> States | None:
        """A cell that names its faults itself: `leak`, `leak=severe`, `leak + blocked`.

        A cell that names none, such as `1`, is the `owner`'s.
        """
        name = state_name(label, self._missing)
        owner = owner or (next(iter(self._states)) if len(self._states) == 1 else None)
        if (
            owner
            and name
            and (name in {*self._states[owner], f"no_{fold(owner)}"} or not _is_own_name(name))
        ):
            return self.of_fault(owner, label)
        if name is None or self._is_healthy(name):
            return None if name is None else {}
        states: dict[str, str] = {}
        for part in re.split(r"\s*[+;,&|]\s*", label):
            states |= self._of_one(part) or {}
        return states

    def _of_one(self, label: str) -> States | None:
        left, right = (*re.split(r"\s*[=:.]\s*", label, maxsplit=1), "")[:2]
        if fault := self._faults.get(state_name(left)):
            faulty = list(self._states[fault].values())[1:]
            if not right and len(faulty) > 1:
                raise InputError(f"does not say which state; write it as {fault}={faulty[0]}")
            return self.of_fault(fault, right or faulty[0])
        owners = [
            fault
            for fault, states in self._states.items()
            if state_name(label) in states or (fault, state_name(label)) in self._renamed
        ]
        if len(owners) == 1:
            return self.of_fault(owners[0], label)
        return self._new_fault(label, left, right, is_doubtful=bool(owners))

    def _new_fault(self, label: str, left: str, right: str, is_doubtful: bool) -> States:
        name, state = state_name(left) or "", state_name(right) or PRESENT
        if resembles_health(name):
            raise InputError("may mean healthy; list it in [log] healthy, or under [faults]")
        known = [*map(str, self._faults), *(s for own in self._states.values() for s in own)]
        if is_doubtful or not _is_own_name(name) or get_close_matches(name, known, cutoff=0.8):
            hint = suggestion(label, self._states) if self._states else "add it under [faults]"
            raise InputError(f"names no fault of the config; {hint}")
        return {} if self._is_healthy(state) else {name: PRESENT if state in YES_WORDS else state}

    def _may_gain(self, fault: str, state: str) -> bool:
        """A fault that is only present or not has no kinds, and another's name is no kind."""
        is_graded = list(self._states[fault].values())[1:] != [PRESENT]
        is_column = state_name(fault) in GENERAL_COLUMNS
        return state not in self._faults and (is_graded or is_column)

    def _is_healthy(self, name: str) -> bool:
        return name in ({HEALTHY, *self._chosen} if self._chosen else HEALTHY_WORDS | NO_WORDS)

    def _state(self, fault: str, name: str) -> str:
        known = self._states[fault]
        states = list(known.values())
        if name in known and name not in self._chosen:
            return known[name]
        if self._is_healthy(name) or name == f"no_{fold(fault)}":
            if name == "off" and len(states) > 2 and not self._chosen:
                raise InputError("may mean healthy or stopped; list it in [log] healthy or missing")
            return HEALTHY
        if states[1:] == [PRESENT] and name in {*YES_WORDS, *_FAULTY_WORDS, fold(fault)}:
            return PRESENT
        # As on a label topic, a number counts the states where none is named by a number.
        place = 1 if name in YES_WORDS else int(name) if name.isdigit() else 0
        numbered = any(state.lstrip("-").isdigit() for state in states)
        if 0 < place < len(states) and not numbered and (name.isdigit() or len(states) == 2):
            return states[place]
        if resembles_health(name):
            raise InputError("may mean healthy; list it in [log] healthy, or in the fault's states")
        return name
