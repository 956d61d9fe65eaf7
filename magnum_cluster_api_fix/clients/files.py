"""Files that an operator supplies. No error quotes their content."""

import pathlib
from typing import Any

import yaml


class BadFile(Exception):
    pass


def read(path: pathlib.Path) -> bytes:
    try:
        return path.expanduser().read_bytes()
    except OSError as error:
        raise BadFile(f"Cannot read {path}: {error.strerror}.") from error


def read_yaml(path: pathlib.Path) -> Any:
    try:
        # From bytes, the parser honours a byte-order mark.
        return yaml.safe_load(read(path))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" (line {mark.line + 1})" if mark else ""
        raise BadFile(f"{path} is not valid YAML{where}.") from None
