"""Defines where `sentally serve` listens, who may use it, and how much it keeps."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, IPvAnyNetwork, model_validator

from sentally.settings.section import Section, split_commas

Role = Literal["predict", "label", "admin"]  # each may do all that those before it may


class Serve(Section):
    """Its files are opened by `serve` alone, so a worker with the same settings does not need them."""

    host: str = "127.0.0.1"
    port: int = Field(default=8080, ge=0, le=65535)
    allowed_hosts: Annotated[tuple[str, ...], BeforeValidator(split_commas)] = ()
    tls_cert_file: Path | None = None
    tls_key_file: Path | None = None
    tokens_file: Path | None = None
    proxy_header: str | None = Field(default=None, pattern=r"^[\w-]+$")
    proxy_addresses: Annotated[tuple[IPvAnyNetwork, ...], BeforeValidator(split_commas)] = ()
    proxy_roles: dict[str, Role] = Field(default={"*": "label"})
    requests_per_second: int = Field(default=2000, ge=1)
    recent_reviews: int = Field(default=1_000_000, ge=1)
    recent_megabytes: int = Field(default=2000, ge=1)

    @property
    def has_logins(self) -> bool:
        return bool(self.tokens_file or self.proxy_header)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.proxy_header) != bool(self.proxy_addresses):
            raise ValueError("proxy_header and proxy_addresses need each other, or anybody could send that header")
        if self.tls_key_file and not self.tls_cert_file:
            raise ValueError("tls_key_file needs tls_cert_file")
        return self
