"""Builds the TLS and SASL options, the same for every client."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from kafka.net.sasl.oauth import AbstractTokenProvider

from sentally.errors import BadSettings
from sentally.settings import Kafka
from sentally.settings.credentials import read_secret, tls_context


def security_options(kafka: Kafka) -> dict[str, Any]:
    """Returns the client options. It rereads the secrets' files, so that the next client picks up a rotated secret."""
    options: dict[str, Any] = {"security_protocol": kafka.security_protocol}
    if kafka.uses_tls:
        options["ssl_context"] = tls_context(kafka, "kafka")
    if kafka.sasl_mechanism == "AWS_MSK_IAM":
        _check_msk(kafka)
    if kafka.sasl_mechanism:
        options |= {"sasl_mechanism": kafka.sasl_mechanism, "sasl_plain_username": kafka.sasl_username}
    if kafka.sasl_password:
        options["sasl_plain_password"] = kafka.sasl_password.get_secret_value()
    if kafka.sasl_password_file:
        options["sasl_plain_password"] = read_secret(kafka.sasl_password_file)
    if kafka.sasl_token_file:
        options["sasl_oauth_token_provider"] = _TokenFile(kafka.sasl_token_file)
    return options


def _check_msk(kafka: Kafka) -> None:
    if not kafka.uses_tls:
        raise BadSettings("AWS_MSK_IAM needs kafka.security_protocol SASL_SSL")
    if not find_spec("botocore"):
        raise BadSettings("AWS_MSK_IAM needs botocore. Install Sentally with its extra: sentally[msk]")


class _TokenFile(AbstractTokenProvider):
    """Provides an OAuth token that something else keeps fresh in a file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.token()  # the client would take an unreadable file for a broken connection

    def token(self) -> str:
        return read_secret(self._path)
