"""Make the config's names the store's, so that `renamed_from` is needed only once."""

import msgspec

from benchwatch.config import Config
from benchwatch.config.renames import renamed_faults
from benchwatch.pipeline.labels.book import with_current_names
from benchwatch.store.imported import IMPORTED_NETWORK, imported_network
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.episodes import AlarmPeriod
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_adapters.store.records import Label


def standing_labels(config: Config, store: Store) -> list[Label]:
    return [with_current_names(config, label) for label in store.labels.all()]


def alarm_episodes(config: Config, store: Store) -> list[AlarmPeriod]:
    names = renamed_faults(config)
    return [e._replace(fault=names.get(e.fault, e.fault)) for e in store.episodes.all()]


def store_names(config: Config, store: Store, layout: SensorLayout) -> None:
    with store.database.transaction():
        store.layouts.save(layout)
        for label in store.labels.all(retracted_too=True):
            if (renamed := with_current_names(config, label)) != label:
                store.labels.save(renamed)
        for old, new in renamed_faults(config).items():
            store.episodes.rename(old, new)
        if network := imported_network(config, store, layout):
            store.database.set(IMPORTED_NETWORK, msgspec.json.encode(network.to_dict()))
