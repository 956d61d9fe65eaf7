"""What all the labs of one process share, until the process ends."""

import atexit
import functools
from pathlib import Path
import shutil
import tempfile
from typing import TypeVar

import fixtures

CHECKOUT = Path(__file__).resolve().parent.parent

_F = TypeVar("_F", bound=fixtures.Fixture)


@functools.cache
def folder() -> Path:
    path = Path(tempfile.mkdtemp(prefix="magnum-lab-"))
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return path


def keep(fixture: _F) -> _F:
    """Set a fixture up now, and clean it up at exit."""
    fixture.setUp()
    atexit.register(fixture.cleanUp)
    return fixture
