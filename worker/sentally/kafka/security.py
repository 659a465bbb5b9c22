"""Builds the TLS and SASL options, the same for every client."""

import ssl
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from kafka.net.sasl.oauth import AbstractTokenProvider

from sentally.errors import BadSettings
from sentally.settings import Kafka


def security_options(kafka: Kafka) -> dict[str, Any]:
    """Returns the client options. It rereads the secrets' files, so that the next client picks up a rotated secret."""
    options: dict[str, Any] = {"security_protocol": kafka.security_protocol}
    if kafka.uses_tls:
        options["ssl_context"] = _tls_context(kafka)
    if kafka.sasl_mechanism == "AWS_MSK_IAM":
        _check_msk(kafka)
    if kafka.sasl_mechanism:
        options |= {"sasl_mechanism": kafka.sasl_mechanism, "sasl_plain_username": kafka.sasl_username}
    if kafka.sasl_password:
        options["sasl_plain_password"] = kafka.sasl_password.get_secret_value()
    if kafka.sasl_password_file:
        options["sasl_plain_password"] = _read_secret(kafka.sasl_password_file)
    if kafka.sasl_token_file:
        options["sasl_oauth_token_provider"] = _TokenFile(kafka.sasl_token_file)
    return options


def _check_msk(kafka: Kafka) -> None:
    if not kafka.uses_tls:
        raise BadSettings("AWS_MSK_IAM needs kafka.security_protocol SASL_SSL")
    if not find_spec("botocore"):
        raise BadSettings("AWS_MSK_IAM needs botocore. Install Sentally with its extra: sentally[msk]")


def _tls_context(kafka: Kafka) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=kafka.tls_ca_file)
    except OSError as error:
        raise BadSettings(f"kafka.tls_ca_file is not a readable PEM certificate: {error.strerror}") from None
    # Python 3.13 also demands extensions that `openssl req -x509` leaves out. Chain and host name are still checked.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if kafka.tls_cert_file:
        password = kafka.tls_key_password.get_secret_value() if kafka.tls_key_password else ""  # None would prompt
        try:
            context.load_cert_chain(kafka.tls_cert_file, kafka.tls_key_file, password)
        except OSError as error:
            raise BadSettings(
                "kafka.tls_cert_file and kafka.tls_key_file are not a readable PEM certificate and its key, "
                f"or kafka.tls_key_password is wrong: {error.strerror}"
            ) from None
    return context


def _read_secret(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:  # its message quotes a byte of the secret
        raise BadSettings(f"the secret in {path} is not UTF-8 text") from None


class _TokenFile(AbstractTokenProvider):
    """Provides an OAuth token that something else keeps fresh in a file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.token()  # the client would take an unreadable file for a broken connection

    def token(self) -> str:
        return _read_secret(self._path)
