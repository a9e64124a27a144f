"""TLS that always verifies the broker's certificate and name."""

import ssl

from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_bn.errors import InputError


def tls_context(settings: BrokerSettings) -> ssl.SSLContext | None:
    if not settings.address.tls:
        return None
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise InputError(f"cannot load broker.ca_file {settings.ca_file}: {error}") from None
    try:
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, _refuse_passphrase)
    except OSError as error:
        files = f"cert_file {settings.cert_file} with key_file {settings.key_file}"
        raise InputError(f"cannot load broker.{files}: {error}") from None
    return context


def _refuse_passphrase() -> str:
    # OpenSSL would prompt for it, and a service would hang.
    raise InputError("broker.key_file has a passphrase; give a key without one")
