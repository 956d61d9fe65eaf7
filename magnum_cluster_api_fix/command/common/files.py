"""Files that an operator supplies. No error quotes their content."""

import codecs
import os
import pathlib
import stat
from typing import Any

import yaml

_MIB = 1024 * 1024
SIZE_LIMIT = 4 * _MIB


class BadFile(Exception):
    pass


class TooLarge(BadFile):
    def __init__(self, path: object, why: str = "is too large") -> None:
        super().__init__(
            f"{path} {why}: the limit is {SIZE_LIMIT // _MIB} MiB."
        )


def check_size(*paths: object) -> None:
    """Refuse files above the limit before a library reads them whole.

    A file that is missing or unset is left for that library to report.
    """
    for path in paths:
        try:
            found = os.stat(os.path.expanduser(str(path or "")))
        except (OSError, ValueError):
            continue
        if found.st_size > SIZE_LIMIT:
            raise TooLarge(path)
        is_endless = not (
            stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode)
        )
        if is_endless and path != os.devnull:
            raise TooLarge(path, "is a device or a pipe, of unknown size")


def read(path: pathlib.Path) -> bytes:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            content = file.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise BadFile(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > SIZE_LIMIT:
        raise TooLarge(path)
    return content


def read_yaml(path: pathlib.Path) -> Any:
    try:
        # From bytes, the parser honours a byte-order mark.
        return yaml.safe_load(read(path))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" (line {mark.line + 1})" if mark else ""
        raise BadFile(f"{path} is not valid YAML{where}.") from None


def encoding_problem(path: str, error: Exception) -> str | None:
    """Name the encoding of an INI file that a library failed to parse."""
    content = read(pathlib.Path(path))
    if b"\0" in content:
        problem = "is UTF-16 or binary"
    elif codecs.BOM_UTF8 in content:
        problem = "has a byte-order mark"
    elif isinstance(error, UnicodeDecodeError):
        if error.encoding != "utf-8":
            return (
                f"{path} is not {error.encoding} text, as this locale "
                "requires. Use a UTF-8 locale, such as LC_ALL=C.UTF-8."
            )
        problem = "is not UTF-8 text"
    else:
        return None
    return (
        f"{path} {problem}, so no conductor can read it. Save it as plain "
        "UTF-8."
    )
