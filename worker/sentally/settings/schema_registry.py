"""Defines how to reach the schema registry."""

import re
from typing import Self

from pydantic import FilePath, SecretStr, field_validator, model_validator

from sentally.settings.section import Section


class SchemaRegistry(Section):
    url: str | None = None
    username: str | None = None
    password: SecretStr | None = None
    password_file: FilePath | None = None
    tls_ca_file: FilePath | None = None
    tls_cert_file: FilePath | None = None
    tls_key_file: FilePath | None = None
    tls_key_password: SecretStr | None = None

    @field_validator("url")
    @classmethod
    def _holds_no_login(cls, url: str | None) -> str | None:
        """Refuses a login in the URL, which the log and the probes show."""
        if url is not None and not re.fullmatch(
            r"https?://(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?[\w./~-]*", url, re.ASCII
        ):
            raise ValueError("it is written like https://host:8081/path; a login goes in username and password")
        return url

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        for name, value in self:
            if value is not None and not self.url:
                raise ValueError(f"{name} needs url")
            if value is not None and name.startswith("tls_") and not str(self.url).startswith("https:"):
                raise ValueError(f"{name} has no effect unless url begins with https")
        if self.tls_key_file and not self.tls_cert_file:
            raise ValueError("tls_key_file needs tls_cert_file")
        if bool(self.password) + bool(self.password_file) != bool(self.username):
            raise ValueError("a login needs username, and password or password_file")
        return self
