"""Scenarios, as the runners choose and play them."""

import argparse
from collections.abc import Iterable
from collections.abc import Mapping

from lab import runner
from lab.scenarios import stage


def choose(
    parser: argparse.ArgumentParser,
    arguments: argparse.Namespace,
    known: Mapping[str, stage.Scenario],
    usual: Iterable[str] | None = None,
) -> list[stage.Scenario]:
    acts = {name: scenario.act for name, scenario in known.items()}
    return [known[n] for n in runner.choose(parser, arguments, acts, usual)]


def play(own: stage.Stage, scenario: stage.Scenario) -> bool:
    """Return whether it passed."""
    return runner.attempt(scenario.name, lambda: own.play(scenario))
