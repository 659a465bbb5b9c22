"""Defines options that several commands take."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperArgument, TyperOption

from sentally import clock

if TYPE_CHECKING:
    from sentally.settings import Settings

Config = Annotated[
    Path | None,
    typer.Option("--config", "-c", envvar="SENTALLY_CONFIG", metavar="FILE", help="Settings, as a TOML file."),
]
BootstrapServers = Annotated[
    str | None,
    typer.Option("--bootstrap-servers", "-b", metavar="HOST:PORT,…", help="Overrides kafka.bootstrap_servers."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _value_in_help(parameter: Any, ctx: Any) -> str:
    """Returns what the help shows for an option that has no metavar. Typer's own is a Python type, such as `<bool>`."""
    if isinstance(parameter, TyperArgument) or parameter.is_flag:
        return ""
    described = parameter.type_descriptor
    if described.choices:
        return "|".join(map(str, described.choices))
    return "PATH" if described.is_path else "N" if described.annotation is int else "VALUE"


# Typer has no setting for this, and `--help` itself is an option that no command declares.
TyperOption.display_type = TyperArgument.display_type = _value_in_help  # type: ignore[method-assign, assignment]


def _parse_since(written: str) -> int:
    if ago := re.fullmatch(r"(\d{1,6})([smhd])", written):
        return max(clock.now() - int(ago[1]) * _UNIT_SECONDS[ago[2]] * 1000, 0)
    try:
        return max(clock.parse_time(written), 0)
    except ValueError:
        raise typer.BadParameter("write a time such as 2026-03-01T14:00+01:00, or an age such as 90m or 2d") from None


def since_option(what: str) -> Any:
    help_ = f"{what} A time such as 2026-03-01T14:00 (UTC unless it says otherwise), or an age such as 90m or 2d."
    return typer.Option(parser=_parse_since, metavar="TIME", help=help_)


def cluster_settings(
    config: Path | None, bootstrap_servers: str | None, overrides: dict[str, Any] | None = None
) -> "Settings":
    """Returns the settings of a command that talks to Kafka."""
    from sentally.settings import load_settings

    return load_settings(config, {"kafka.bootstrap_servers": bootstrap_servers, **(overrides or {})})
