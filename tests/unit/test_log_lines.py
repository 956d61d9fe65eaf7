"""Each line that the conductor can log names its cluster."""

import ast
import pathlib
import re

import testtools

import magnum_cluster_api_fix

PACKAGE = pathlib.Path(magnum_cluster_api_fix.__file__).parent
LOGGING = re.compile(r"LOG\.(info|warning|error|exception|log)$|log_once$")
# An audit entry has the cluster, and a Lease's name holds its UUID.
NAMES_A_CLUSTER = re.compile(r"cluster|uuid|record|lead|entry|self\._name")
OF_THE_WHOLE_PROCESS = (
    "is active on Magnum",
    "is not active",
    "It manages only",
    "is not a tested pair",
    "Driver %s does not load",
    "{error.problem}",
    "Cannot list the operations",
    "Cannot begin a round",
    # This is log_once itself.
    "LOG.log(level, '%s', message)",
)


def log_calls():
    for path in PACKAGE.rglob("*.py"):
        if "command" not in path.relative_to(PACKAGE).parts:
            for node in ast.walk(ast.parse(path.read_text())):
                is_call = isinstance(node, ast.Call)
                if is_call and LOGGING.search(ast.unparse(node.func)):
                    yield node


def values_in(call):
    """Return the source of the values in a line, without its fixed words."""
    return " ".join(
        ast.unparse(node)
        for argument in call.args
        for node in ast.walk(argument)
        if isinstance(node, ast.Name | ast.Attribute)
    )


class LogLinesTest(testtools.TestCase):
    def test_each_has_a_cluster_among_its_values(self):
        calls = list(log_calls())
        nameless = [
            ast.unparse(call)
            for call in calls
            if not NAMES_A_CLUSTER.search(values_in(call))
            and not any(x in ast.unparse(call) for x in OF_THE_WHOLE_PROCESS)
        ]
        self.assertGreater(len(calls), 20)
        self.assertEqual([], nameless)
