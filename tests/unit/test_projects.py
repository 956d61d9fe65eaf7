"""The option ``projects``, as people and their tools write it."""

import pathlib

import fixtures
from oslo_config import cfg

from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix.decide.whose import drivers
from tests.unit import tables

A = "5d12f6fda1964bf0ae4c1f639a523a52"
B = "0b7e41c29f3d4a6885c0d9e2713f6a4b"
C = "c3" * 16
ALL, REFUSED = [A, B, C], "refused, and none is managed"

WRITTEN = {
    "not set": (None, ALL),
    "empty": ("", ALL),
    "empty quotes": ('""', ALL),
    "one": (A, [A]),
    "commas": (f"{A},{B}", [A, B]),
    "spaces, and a last comma": (f" {A} , {B}, ", [A, B]),
    "only spaces": (f"{A} {B}", [A, B]),
    "a no-break space": (f"{A},\u00a0{B}", [A, B]),
    "semicolons": (f"{A};{B}", [A, B]),
    "one on each line": (f"\n  {A}\n  {B}", [A, B]),
    "YAML's items": (f"\n  - {A}\n  - {B}", [A, B]),
    "Windows' line ends": (f"{A},\r\n  {B}\r", [A, B]),
    "Ansible's list": (f"['{A}', '{B}']", [A, B]),
    "Helm's list": (f"[{A} {B}]", [A, B]),
    "each in quotes": (f'"{A}", "{B}"', [A, B]),
    "capitals": (A.upper(), [A]),
    "dashes": ("5d12f6fd-a196-4bf0-ae4c-1f639a523a52", [A]),
    "comments": (f"{A}  # shop; later {C}\n  {B} # web", [A, B]),
    "a name": ("shop", []),
    "a part of an ID": (A[:8], []),
    "only a comment": (f"# {A}", REFUSED),
    "unset variables": (",", REFUSED),
    "an empty list": ("[]", REFUSED),
    "a template that was not filled": ("{{ pilot }}", REFUSED),
    "oslo.config's substitution": ("$pilot", REFUSED),
    "a star": ("*", REFUSED),
    "an exclusion": (f"{A}, !{B}", REFUSED),
    "an exclusion with a dash": (f"-{B}", REFUSED),
    "curly quotes": (f"\u201c{A}\u201d", REFUSED),
}


class ProjectsTest(tables.TableTestCase):
    def managed(self, value):
        path = pathlib.Path(self.useFixture(fixtures.TempDir()).path, "conf")
        line = "" if value is None else f"projects = {value}"
        path.write_bytes(f"[{conf.GROUP}]\n{line}\n".encode())
        parsed = cfg.ConfigOpts()
        conf.register_opts(parsed)
        parsed([], default_config_files=[str(path)], default_config_dirs=[])
        settings = conf.load(parsed)
        found = [p for p in ALL if drivers.is_listed(p, settings.projects)]
        return REFUSED if settings.errors and not found else found

    def test_managed_projects(self):
        self.check(self.managed, WRITTEN)
