"""A model and a pipeline from what the store holds."""

from contextlib import suppress

import msgspec

from benchwatch.config import Config
from benchwatch.pipeline import Model, Pipeline, SavedState
from benchwatch.pipeline.events import AlarmStatus, AssumingProgress, CommissioningProgress, Reply
from benchwatch.pipeline.steps.stuck import SignalStats
from benchwatch.store.identity import layout_of
from benchwatch_adapters.store import Store, StoreError
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_bn.diagnosis import DiagnosisModel
from benchwatch_bn.diagnosis.upgrading.format_1 import stored_spec
from benchwatch_bn.storage import format_of


def load_model(config: Config, store: Store, number: int | None = None) -> Model:
    """That version, or else the active one."""
    with store.database.snapshot():
        number = number or store.models.active()
        parts = {} if number is None else store.models.parts(number)
    if number is None or "diagnosis" not in parts:
        return Model(number)
    parts = _upgraded_parts(store, number, parts)
    layout = version_layout(store, number, config.step)
    with store.database.decoding():
        diagnosis = DiagnosisModel.from_bytes(parts["diagnosis"])
        signal_stats = msgspec.json.decode(parts["habits"], type=dict[str, SignalStats])
        if "panel" not in parts:
            return Model(number, diagnosis, signal_stats, layout=layout)
        from benchwatch_bn.opinions import Panel

        return Model(number, diagnosis, signal_stats, Panel.from_bytes(parts["panel"]), layout)


def version_layout(store: Store, number: int, step: float) -> SensorLayout:
    """The sensors and step that a version was learned with. `step` is the config's."""
    if definitions := store.models.part(number, "layout"):
        return store.layouts.resolve(definitions)
    data = store.models.part(number, "diagnosis")  # of format 1
    with store.database.decoding():
        sensors = stored_spec(data).sensors if data else ()
    step = store.layouts.register().first_step or step
    return SensorLayout.by_name(step, {sensor.name: sensor.states for sensor in sensors})


def saved_alarms(store: Store) -> dict[str, AlarmStatus]:
    with store.database.decoding():
        alarms = [msgspec.json.decode(body, type=AlarmStatus) for body in store.operations.alarms()]
    return {alarm.id: alarm for alarm in alarms}


def restore_pipeline(
    config: Config, store: Store, now: float, model: Model | None = None
) -> Pipeline:
    return Pipeline(config, saved_state(config, store, model), now)


def saved_state(config: Config, store: Store, model: Model | None = None) -> SavedState:
    model, alarms = model or load_model(config, store), saved_alarms(store)
    layout = layout_of(config, store)
    with store.database.decoding():
        progress = store.database.setting("commissioned") or b"{}"
        gathered = store.database.setting("gathered") or b"{}"
        return SavedState(
            model=model,
            alarms=alarms,
            labels=store.labels.all(retracted_too=True),
            replies=[msgspec.json.decode(body, type=Reply) for body in store.operations.replies()],
            commissioned=msgspec.json.decode(progress, type=CommissioningProgress),
            gathered=msgspec.json.decode(gathered, type=AssumingProgress),
            timeline=store.history.live,
            time=store.history.timelines()[store.history.live].last,
            layout=layout,
        )


def _upgraded_parts(store: Store, number: int, parts: dict[str, bytes]) -> dict[str, bytes]:
    """A version's parts in the present format. This can take seconds, so the store keeps them."""
    with store.database.decoding():
        if format_of(parts["diagnosis"]) > 1:
            return parts
        from benchwatch_bn.diagnosis.upgrading.models import upgraded_model
        from benchwatch_bn.opinions import Panel

        model = upgraded_model(parts["diagnosis"], store.models.learner("format_1"))
        new = {"diagnosis": model.to_bytes()}
        if "panel" in parts:
            new["panel"] = Panel.from_bytes(parts["panel"]).to_bytes()
    with suppress(StoreError):  # a store that is full or read-only can still diagnose
        store.models.replace_parts(number, new)
    return parts | new
