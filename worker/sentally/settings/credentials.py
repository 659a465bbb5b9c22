"""Opens the certificates and secrets that settings name."""

import ssl
from pathlib import Path

from sentally.errors import BadSettings
from sentally.settings.kafka import Kafka
from sentally.settings.schema_registry import SchemaRegistry


def tls_context(section: Kafka | SchemaRegistry, name: str) -> ssl.SSLContext:
    """Returns a client's context for the section of this name. Raises BadSettings."""
    try:
        context = ssl.create_default_context(cafile=section.tls_ca_file)
    except OSError as error:
        raise BadSettings(f"{name}.tls_ca_file is not a readable PEM certificate: {error.strerror}") from None
    # Python 3.13 also demands extensions that `openssl req -x509` leaves out. Chain and host name are still checked.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if section.tls_cert_file:
        password = section.tls_key_password.get_secret_value() if section.tls_key_password else ""  # None would prompt
        try:
            context.load_cert_chain(section.tls_cert_file, section.tls_key_file, password)
        except OSError as error:
            raise BadSettings(
                f"{name}.tls_cert_file and {name}.tls_key_file are not a readable PEM certificate and its key, "
                f"or {name}.tls_key_password is wrong: {error.strerror}"
            ) from None
    return context


def read_secret(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:  # its message quotes a byte of the secret
        raise BadSettings(f"the secret in {path} is not UTF-8 text") from None
