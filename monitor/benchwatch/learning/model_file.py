"""The whole model as a `.model` file, for another store to go on from."""

import hashlib
import warnings
import zlib
from dataclasses import replace

import msgspec

from benchwatch.config import Config, duration_text
from benchwatch.config.renames import current_fault, current_state
from benchwatch.learning.ledger import read_ledger
from benchwatch.pipeline.steps.stuck import SignalStats
from benchwatch.store.identity import layout_of
from benchwatch.store.imported import (
    IMPORTED_MODEL,
    IMPORTED_NETWORK,
    ImportedModel,
    imported_model,
)
from benchwatch.store.restoring import version_layout
from benchwatch.store.units import spelling
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.layouts import Definition, SensorLayout
from benchwatch_bn.diagnosis import DiagnosisModel
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.errors import InputError

MAX_BYTES = 512 * 2**20  # unpacked
_HEADER = b"benchwatch model 1\n"
_UNDO = "undo the change, or `model import --undo`"


class ModelFile(msgspec.Struct, frozen=True, kw_only=True):
    step: float
    sensors: list[Definition]
    learner: bytes
    diagnosis: bytes
    panel: bytes | None
    signal_stats: dict[str, SignalStats] = msgspec.field(name="habits")
    run: int  # the number of the learner's latest

    def packed(self) -> bytes:
        return _HEADER + zlib.compress(msgspec.msgpack.encode(self))

    @classmethod
    def unpacked(cls, data: bytes) -> "ModelFile":
        if not data.startswith(_HEADER):
            raise InputError("it is not a model that this release's `model export` writes")
        stream = zlib.decompressobj()
        try:
            plain = stream.decompress(data[len(_HEADER) :], MAX_BYTES)
            if not stream.eof:
                raise InputError(f"it is cut short, or unpacks to over {MAX_BYTES >> 20} MB")
            return msgspec.msgpack.decode(plain, type=cls)
        except (zlib.error, msgspec.DecodeError) as error:
            raise InputError(f"it is damaged: {error}") from None


def exported_model(config: Config, store: Store, number: int) -> ModelFile:
    with store.database.snapshot():
        latest, parts = store.models.latest(), store.models.parts(number)
        learner, ledger = store.models.learner("state"), read_ledger(store)
    if number != latest:
        raise InputError(
            f"only the latest version, {latest}, can go on learning, and this is version {number}"
        )
    if "diagnosis" not in parts or not learner:
        raise InputError(f"version {number} has no model, as health was not known yet")
    layout = version_layout(store, number, config.step)
    return ModelFile(
        step=layout.step,
        sensors=[column.sensor for column in layout.columns],
        learner=learner,
        diagnosis=parts["diagnosis"],
        panel=parts.get("panel"),
        signal_stats=ledger.signal_stats,
        run=ledger.cursor.run,
    )


def import_model(config: Config, store: Store, file: ModelFile | None) -> None:
    """Put the model in place of all that the labels have taught; None takes it out again."""
    with store.database.transaction():
        base, network, data = None, None, b""
        if file is not None:
            layout, data = layout_of(config, store), msgspec.msgpack.encode(file)
            spec = DiagnosisModel.from_bytes(file.diagnosis).spec
            _check_fit(config, file, spec)
            shared = [c for c in layout.columns if c.sensor.name in {s.name for s in file.sensors}]
            store.layouts.save(layout)
            network = spec.imported and msgspec.json.encode(spec.imported.to_dict())
            base = ImportedModel(
                digest=hashlib.sha256(data).hexdigest(),
                era=store.history.era,
                faults={fault.name: fault.states for fault in spec.faults},
                layout=SensorLayout(layout.step, tuple(shared)).definitions.decode(),
                superseded=frozenset(x.id for x in store.labels.all() if x.end is not None),
            )
        store.database.set(IMPORTED_MODEL, base and msgspec.json.encode(base))
        store.database.set(IMPORTED_NETWORK, network)
        store.models.set_learner(**{IMPORTED_MODEL: data})
        store.models.hold(None)


def imported_file(config: Config, store: Store, layout: SensorLayout) -> ModelFile | None:
    """Its cases are not in the history, so they cannot follow a new name, unit or step."""
    if (base := imported_model(store)) is None:
        return None
    then = store.layouts.resolve(base.layout.encode())
    names = {column.key: column.sensor.name for column in layout.columns}
    for column in then.columns:
        own, name = SensorLayout(then.step, (column,)), column.sensor.name
        if names.get(column.key, name) != name or not layout.continues(own):
            raise InputError(
                f"the imported model has {name} by another name, unit or step; {_UNDO}"
            )
    for fault, states in base.faults.items():
        renamed = [current_state(config, fault, state) for state in states]
        if current_fault(config, fault) != fault or tuple(renamed) != states:
            raise InputError(f"the imported model has {fault} by its earlier names; {_UNDO}")
    with store.database.decoding():
        return msgspec.msgpack.decode(store.models.learner(IMPORTED_MODEL) or b"", type=ModelFile)


def _check_fit(config: Config, file: ModelFile, spec: BenchSpec) -> None:
    if file.step != config.step:
        raise InputError(f"it was learned at a step of {duration_text(file.step)}; set `step` so")
    for theirs, role in zip(file.sensors, spec.sensors, strict=True):
        if (ours := config.sensors.get(theirs.name)) is None:
            continue
        if ours.unit and theirs.unit and spelling(ours.unit) != spelling(theirs.unit):
            raise InputError(
                f"it has {theirs.name} in {theirs.unit}, and the config in {ours.unit}"
            )
        is_point = ours.role == "operating_point"
        if replace(role, operating_point=is_point, states=ours.states) != role:
            raise InputError(f"it has {theirs.name} with other `states` or another `role`")
    lacking = [sensor for sensor in spec.sensors if sensor.name not in config.sensors]
    names = ", ".join(sensor.name for sensor in lacking)
    if all(sensor in lacking or sensor.operating_point for sensor in spec.sensors):
        raise InputError(f"the config lacks its sensors {names}; name them alike")
    if lacking:
        warnings.warn(f"the config lacks the model's {names}, which are left out", stacklevel=1)
