"""An imported model: what the store's own labels are taught on top of."""

import msgspec

from benchwatch_adapters.store import Store

KEY = "foundation"  # of the setting, and of the file among the learner's parts


class Foundation(msgspec.Struct, frozen=True, kw_only=True):
    digest: str  # of the file
    era: int
    faults: dict[str, tuple[str, ...]]
    layout: str  # the definitions that its sensors had here at the import
    superseded: frozenset[str]  # the labels that stood then


def foundation_of(store: Store) -> Foundation | None:
    with store.database.decoding():
        document = store.database.setting(KEY)
        return msgspec.json.decode(document, type=Foundation) if document else None
