"""TLS and SASL options, the same for every client."""

import ssl
from pathlib import Path
from typing import Any

from kafka.net.sasl.oauth import AbstractTokenProvider

from sentally.errors import BadSettings
from sentally.settings import Kafka


def security_options(kafka: Kafka) -> dict[str, Any]:
    """Reads the secrets' files anew, so that the next client picks up a rotated one."""
    options: dict[str, Any] = {"security_protocol": kafka.security_protocol}
    if kafka.uses_tls:
        options["ssl_context"] = _tls_context(kafka)
    if kafka.sasl_mechanism:
        options |= {"sasl_mechanism": kafka.sasl_mechanism, "sasl_plain_username": kafka.sasl_username}
    if kafka.sasl_password:
        options["sasl_plain_password"] = kafka.sasl_password.get_secret_value()
    if kafka.sasl_password_file:
        options["sasl_plain_password"] = _read_secret(kafka.sasl_password_file)
    if kafka.sasl_token_file:
        options["sasl_oauth_token_provider"] = _TokenFile(kafka.sasl_token_file)
    return options


def _tls_context(kafka: Kafka) -> ssl.SSLContext:
    password = kafka.tls_key_password.get_secret_value() if kafka.tls_key_password else ""  # None would prompt
    try:
        context = ssl.create_default_context(cafile=kafka.tls_ca_file)
        if kafka.tls_cert_file:
            context.load_cert_chain(kafka.tls_cert_file, kafka.tls_key_file, password)
    except OSError as error:
        raise BadSettings(f"kafka.tls_*: the files are not PEM, or the key or its password is wrong: {error}") from None
    return context


def _read_secret(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig").rstrip("\r\n")


class _TokenFile(AbstractTokenProvider):
    """An OAuth token that something else keeps fresh in a file."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def token(self) -> str:
        return _read_secret(self._path)
