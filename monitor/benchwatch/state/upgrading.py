"""Model versions of format 1, each fitted again when it is first needed."""

from contextlib import suppress

from benchwatch_adapters.store import Store, StoreError
from benchwatch_bn.storage import format_of


def upgraded_parts(store: Store, number: int, parts: dict[str, bytes]) -> dict[str, bytes]:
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
