"""Check with mutmut that the tests notice each change to the safety checks.

It fails if a mutant survives that ``survivors.yaml`` does not explain, or if
that file explains one that no longer survives.
"""

import argparse
import ast
import dataclasses
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile

from mutmut.mutation import data
from mutmut.mutation import diff_apply
import yaml

ROOT = pathlib.Path(__file__).resolve().parent.parent
PACKAGE = "magnum_cluster_api_fix"
SURVIVORS = ROOT / "tools" / "survivors.yaml"
# Each file that is mutated, and the tests that have to notice.
TARGETS = {
    "shapes": (
        f"{PACKAGE}/decide/whose/shapes.py",
        ["tests/unit/test_shapes.py"],
    ),
    "gate": (
        f"{PACKAGE}/engine/gate.py",
        [
            "tests/unit/test_gate.py",
            "tests/unit/test_gate_machines.py",
            "tests/unit/test_gate_repairs.py",
            "tests/unit/test_gate_resources.py",
        ],
    ),
}

_CONFIGURATION = """\
[mutmut]
source_paths = {package}
only_mutate = {source}
also_copy = lab
pytest_add_cli_args_test_selection = {tests}
pytest_add_cli_args =
    --assert=plain
    --tb=no
    -pno:cacheprovider
disable_mutation_types =
    string.lower
    string.upper
use_git_change_detection = false
"""
# pytest's exit status when a test has failed.
_KILLED = 1
# mutmut puts XX around a text. In a sentence, that changes no decision.
_REWORDED = re.compile(r'"XX\S* \S+ .*XX"')


@dataclasses.dataclass(frozen=True, order=True)
class Mutant:
    """A change to a function. It has no line number, so that it lasts."""

    function: str
    was: str
    becomes: str


def _changed_lines(diff: str, sign: str) -> str:
    lines = diff.splitlines()[2:]
    return " ".join(each[1:].strip() for each in lines if each[:1] == sign)


def _undecorate(source: pathlib.Path) -> None:
    """Turn ``@property def x`` into ``def x`` and ``x = property(x)``.

    mutmut skips a function that has a decorator.
    """
    text = source.read_text(encoding="utf-8")
    lines = text.splitlines()
    for node in ast.walk(ast.parse(text)):
        if not isinstance(node, ast.FunctionDef):
            continue
        for each in reversed(node.decorator_list):
            for number in range(each.lineno, each.end_lineno + 1):
                lines[number - 1] = ""
            applied = f"{node.name} = {ast.unparse(each)}({node.name})"
            lines[node.end_lineno - 1] += f"\n{' ' * node.col_offset}{applied}"
    source.write_text("\n".join([*lines, ""]), encoding="utf-8")


def _run_mutmut(source: str, tests: str) -> tuple[int, set[Mutant]]:
    """Return how many were killed, and the others. It works in a copy."""
    for folder in (PACKAGE, "lab", "tests"):
        shutil.copytree(ROOT / folder, folder)
    _undecorate(pathlib.Path(source))
    settings = _CONFIGURATION.format(
        package=PACKAGE, source=source, tests=tests.replace(" ", "\n    ")
    )
    pathlib.Path("setup.cfg").write_text(settings, encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "mutmut", "run"],
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    if done.returncode:
        sys.exit(f"{done.stdout[-3000:]}\nmutmut failed. Does {tests} pass?")
    results = data.SourceFileMutationData(path=source)
    results.load()
    killed, survivors = 0, set()
    for name, status in results.exit_code_by_key.items():
        if status == _KILLED:
            killed += 1
            continue
        diff = diff_apply.get_diff_for_mutant(name, path=source)
        # Such as package.module.x_function__mutmut_3.
        mangled = name.rpartition(".")[2].partition("__mutmut_")[0]
        function = mangled[2:].replace("\u01c1", ".")
        was, becomes = _changed_lines(diff, "-"), _changed_lines(diff, "+")
        if not _REWORDED.search(becomes):
            survivors.add(Mutant(function, was, becomes))
    if not killed:
        sys.exit(f"No mutant of {source} was killed. Does {tests} use it?")
    return killed, survivors


def _explained(target: str) -> set[Mutant]:
    entries = yaml.safe_load(SURVIVORS.read_text(encoding="utf-8"))
    return {
        Mutant(each["function"], each["was"], each["becomes"])
        for each in entries.get(target) or ()
        if each["why"]
    }


def _show(title: str, mutants: set[Mutant]) -> None:
    if mutants:
        entries = [dataclasses.asdict(each) for each in sorted(mutants)]
        print(f"\n{title}\n")
        print(yaml.safe_dump(entries, sort_keys=False, width=1000))


def _check(target: str) -> bool:
    source, modules = TARGETS[target]
    tests = " ".join(modules)
    explained = _explained(target)
    print(f"Mutating {source}. This takes some minutes.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            killed, survivors = _run_mutmut(source, tests)
        finally:
            os.chdir(ROOT)
    listed_in = SURVIVORS.relative_to(ROOT)
    _show(
        f"Kill these in {tests}, or add them with a `why` to {listed_in}:",
        survivors - explained,
    )
    _show(f"Remove these from {listed_in}:", explained - survivors)
    print(
        f"{target}: {killed} killed, {len(survivors & explained)} explained, "
        f"{len(survivors - explained)} not explained"
    )
    return survivors == explained


def main() -> int:
    parser = argparse.ArgumentParser("tools/run mutate", description=__doc__)
    parser.add_argument("targets", nargs="*", choices=TARGETS)
    results = [_check(each) for each in parser.parse_args().targets or TARGETS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
