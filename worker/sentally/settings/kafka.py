"""Defines how to reach Kafka."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, FilePath, SecretStr, model_validator

from sentally.settings.section import Section, split_commas


def _check_address(address: str) -> str:
    if not re.fullmatch(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?", address):
        raise ValueError("each server is written host:port, with no scheme and no user")
    return address


Address = Annotated[str, AfterValidator(_check_address)]


class Kafka(Section):
    bootstrap_servers: Annotated[tuple[Address, ...], BeforeValidator(split_commas)] = Field(
        default=("127.0.0.1:9092",), min_length=1
    )
    group: str = Field(default="sentally", min_length=1)
    delivery: Literal["at-least-once", "exactly-once"] = "at-least-once"
    compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] = "none"
    connect_timeout_seconds: float = Field(default=5, gt=0, le=30)
    session_timeout_seconds: float = Field(default=10, ge=1)
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    tls_ca_file: FilePath | None = None
    tls_cert_file: FilePath | None = None
    tls_key_file: FilePath | None = None
    tls_key_password: SecretStr | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"] | None = None
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    sasl_password_file: FilePath | None = None
    sasl_token_file: FilePath | None = None

    @property
    def uses_tls(self) -> bool:
        return self.security_protocol.endswith("SSL")

    @model_validator(mode="after")
    def _check_security(self) -> Self:
        """Refuses an incomplete set-up, which must not end as a silent plain-text connection."""
        uses_sasl = self.security_protocol.startswith("SASL")
        for name, value in self:
            unused = (name.startswith("tls_") and not self.uses_tls) or (name.startswith("sasl_") and not uses_sasl)
            if unused and value is not None:
                raise ValueError(f"{name} has no effect with security_protocol {self.security_protocol}")
        if self.tls_key_file and not self.tls_cert_file:
            raise ValueError("tls_key_file needs tls_cert_file")
        if uses_sasl and not self.sasl_mechanism:
            raise ValueError(f"{self.security_protocol} needs sasl_mechanism")
        if self.sasl_mechanism == "OAUTHBEARER" and not self.sasl_token_file:
            raise ValueError("OAUTHBEARER needs sasl_token_file")
        has_login = self.sasl_username and bool(self.sasl_password) != bool(self.sasl_password_file)
        if self.sasl_mechanism in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512") and not has_login:
            raise ValueError(f"{self.sasl_mechanism} needs sasl_username, and sasl_password or sasl_password_file")
        return self
