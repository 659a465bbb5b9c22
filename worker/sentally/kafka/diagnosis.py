"""Explains why the cluster refused a client."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from kafka.errors import (
    GroupAuthorizationFailedError,
    InvalidReceiveError,
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
    NodeNotReadyError,
    TransactionalIdAuthorizationFailedError,
)

from sentally.errors import NoBroker, NoPermission
from sentally.settings import Kafka

# What the client logs and what it means, the most specific first.
CERTAIN_CAUSES = {
    r"certificate is not valid for ('.*')": "the broker's certificate is for another host name than {0}",
    r"verify failed: ([\w -]*\w)": "the broker's certificate is not trusted ({0}): check kafka.tls_ca_file",
    r"CERTIFICATE_REQUIRED": "the broker requires a client certificate: set kafka.tls_cert_file",
    r"ALERT_(\w*CERTIFICATE|UNKNOWN_CA)": "the broker requires a client certificate that it trusts: "
    "check kafka.tls_cert_file",
    r"Invalid frame length": "the answer is not Kafka's, so this port may require TLS: check kafka.security_protocol",
    r"IllegalSaslState": "this port does not use SASL: check kafka.security_protocol",
    r"UnsupportedSaslMechanism": "the broker does not offer {mechanism}: check kafka.sasl_mechanism",
    r"SaslAuthenticationFailed": "the broker refused the login: {login_advice}",
    r"get_frozen_credentials": "botocore found no AWS credentials",
    r"determine region": "the AWS region is unknown: set AWS_DEFAULT_REGION",
}
UNREACHABLE_CAUSES = {
    r"Handshake failed": "the TLS handshake broke off, so this port may not use TLS: check kafka.security_protocol",
    r"ECONNREFUSED": "nothing listens there: is the broker running?",
    r"DNS Resolution": "the host name is unknown: check kafka.bootstrap_servers",
    r"E(HOST|NET)UNREACH": "there is no route to that host",
}
LOGIN_ADVICE = {
    "OAUTHBEARER": "the token in kafka.sasl_token_file is wrong or has expired",
    "AWS_MSK_IAM": "the AWS credentials are wrong, or may not connect to this cluster",
}
PASSWORD_ADVICE = "the user name or password is wrong"


@contextmanager
def explain_connection_errors(kafka: Kafka) -> Iterator[None]:
    """Turns a KafkaError from building a client into NoBroker, with the cause, which kafka-python only logs."""
    network_log, failures = logging.getLogger("kafka.net"), _Failures()
    network_log.addHandler(failures)
    try:
        yield
    except KafkaError as error:
        cause = _cause(kafka, "\n".join(failures.lines), error)
        raise NoBroker(f"cannot connect to Kafka at {','.join(kafka.bootstrap_servers)}: {cause}") from None
    finally:
        network_log.removeHandler(failures)


@contextmanager
def explain_authorization_errors(transactional_id: str | None = None) -> Iterator[None]:
    """Turns the denial of a group, or of this transactional id, into NoPermission. Topics are checked beforehand."""
    try:
        yield
    except GroupAuthorizationFailedError as error:
        if asked := re.search(r"error for GROUP/(.*?): ", str(error)):  # by the admin client
            raise NoPermission.to("DESCRIBE", f"the group {asked[1]}") from None
        raise NoPermission.to("READ", " ".join(["the group", *map(str, error.args)])) from None
    except TransactionalIdAuthorizationFailedError:
        if not transactional_id:
            raise
        raise NoPermission.to("WRITE", f"the transactional id {transactional_id}") from None


@contextmanager
def explain_lost_connection() -> Iterator[None]:
    """Turns a lost connection into NoBroker.

    After the first contact, a client talks only to the addresses that the brokers give for themselves.
    """
    try:
        yield
    except (NodeNotReadyError, KafkaConnectionError, InvalidReceiveError):  # the last if TLS or the like answers
        raise NoBroker(
            "Kafka answered at first and no longer does: it has gone down, or the addresses in its "
            "advertised.listeners cannot be reached from here"
        ) from None


class _Failures(logging.Handler):
    """Collects the log lines about bootstrap connections, and ignores those of clients that are already running."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if "bootstrap-" in (line := record.getMessage()):
            self.lines.append(line)


def _cause(kafka: Kafka, logged: str, error: KafkaError) -> str:
    advice = LOGIN_ADVICE.get(kafka.sasl_mechanism or "", PASSWORD_ADVICE)
    for pattern, cause in (CERTAIN_CAUSES | _likely_causes(kafka) | UNREACHABLE_CAUSES).items():
        if found := re.search(pattern, logged):
            return cause.format(*found.groups(), mechanism=kafka.sasl_mechanism, login_advice=advice)
    if other := re.search(r"failed: (?!.*[Tt]imed out)(.*) \(backoff", logged):
        return other[1]
    return f"no answer in {kafka.connect_timeout_seconds:g} s" if isinstance(error, KafkaTimeoutError) else str(error)


def _likely_causes(kafka: Kafka) -> dict[str, str]:
    """Returns probable causes by log pattern.

    The client drops an answer that arrives together with a hang-up, so often only the moment of it is known.
    One hang-up proves nothing, as the broker may be shutting down.
    """
    hang_up = r".*Connection lost: (?!.*Handshake).*(?:disconnected|reset|Broken pipe|EOF)"
    greeted, unknown = r"broker_version=\(", "broker_version=unknown"
    twice = r"{0}(?s:.*){0}".format
    causes = {twice(greeted + hang_up): "this port requires a SASL login: check kafka.security_protocol"}
    if kafka.sasl_mechanism:
        causes = {
            twice(greeted + hang_up): "the broker refused the login: {login_advice}, or it does not offer {mechanism}",
            greeted + ".*timed out": "the login did not finish in time, and some brokers are slow to refuse one. "
            "Perhaps {login_advice}",
        }
    causes[twice(unknown + hang_up)] = (
        "the broker hangs up after the TLS handshake, so it may require a client certificate: check kafka.tls_cert_file"
        if kafka.uses_tls
        else "the broker hangs up on plain text, so this port may require TLS: check kafka.security_protocol"
    )
    return causes
