"""The lab's modules import each other in one direction only."""

import ast
import graphlib

import testtools

from lab import shared


def imported_by(path):
    """Every name that it imports, in functions and for type hints too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{a.name}" for a in node.names)


class ImportsTest(testtools.TestCase):
    def test_no_cycle(self):
        graph = {}
        for path in (shared.CHECKOUT / "lab").rglob("*.py"):
            parts = path.relative_to(shared.CHECKOUT).with_suffix("").parts
            graph[".".join(parts)] = set(imported_by(path))
        self.assertIn("lab.cluster", graph["lab.fixture"])
        # Raises CycleError, which names the modules.
        graphlib.TopologicalSorter(graph).prepare()
