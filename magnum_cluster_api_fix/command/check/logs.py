"""Whether Magnum's logging keeps the package's warnings."""

import configparser
import logging
import os

from oslo_config import cfg

import magnum_cluster_api_fix
from magnum_cluster_api_fix.command.common import files

_LOGGER = magnum_cluster_api_fix.__name__


def logging_problem() -> tuple[str, str] | None:
    """Say why Magnum's logging drops our warnings, if so, and the fix."""
    path = cfg.CONF.log_config_append
    if path:
        return _logging_file_problem(path)
    for entry in cfg.CONF.default_log_levels:
        name, _, level = entry.partition("=")
        if name.strip() == _LOGGER and _hides_warnings(level):
            return (
                f"default_log_levels has {entry}.",
                f"Set {_LOGGER}=INFO there.",
            )
    return None


def _hides_warnings(level: str) -> bool:
    number = logging.getLevelName(level.strip().upper())
    return isinstance(number, int) and number > logging.WARNING


def _logging_file_problem(path: str) -> tuple[str, str] | None:
    parser = configparser.ConfigParser(interpolation=None)
    fix = "Fix that file, or [DEFAULT] log_config_append."
    try:
        # In the locale's encoding, as Python's logging reads it.
        with open(os.path.expanduser(path)) as file:
            parser.read_file(file)
    except OSError as error:
        return f"{path} cannot be read: {error.strerror}.", fix
    except (UnicodeError, configparser.Error) as error:
        invalid = f"{path} is not valid ({type(error).__name__})."
        return files.encoding_problem(path, error) or invalid, fix

    def listed(section: str, key: str) -> list[str]:
        words = parser.get(section, key, fallback="").split(",")
        return [word.strip() for word in words if word.strip()]

    # A logger's section counts only if [loggers] names it.
    chain = [
        f"logger_{key}"
        for key in listed("loggers", "keys")
        if listed(f"logger_{key}", "qualname") == [_LOGGER]
    ][:1]
    if not chain or listed(chain[0], "propagate") != ["0"]:
        chain.append("logger_root")
    levels = [x for s in chain for x in listed(s, "level") if x != "NOTSET"]
    writes = any(
        "Null" not in parser.get(f"handler_{name}", "class", fallback="Null")
        for section in chain
        for name in listed(section, "handlers")
    )
    if writes and not any(map(_hides_warnings, levels[:1])):
        return None
    return (
        f"{path} discards this package's warnings.",
        f"Add a logger with qualname = {_LOGGER}, level INFO and a real "
        "handler, and name it in [loggers] keys.",
    )
