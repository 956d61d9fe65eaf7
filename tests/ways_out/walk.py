"""What a case is, the steps that it can take, and the checks that all get."""

from collections.abc import Callable
import dataclasses
import re
import shlex

import fixtures

from lab.scenarios import incidents
from tests.cli import base
from tests.functional.base import GROUP
from tests.ways_out import client

TENANT, OPERATOR = "tenant", "operator"
PROGRAM = "magnum-cluster-api-fix"
_NEXT_STEP = re.compile(r"\[([a-z-]+)\].* Next step \((\w+)\): (.*)")
# The actor has to choose these. The reason must give every other argument.
_CHOICES = {"CLOUD", "FILE", "TEMPLATE"}


@dataclasses.dataclass
class Case:
    code: str
    actor: str
    #: Makes the trouble and sends the request. Returns what removes the cause.
    trouble: Callable
    #: What the actor does: each is a function of the Walk.
    steps: list[Callable]
    #: Also in the reason.
    words: tuple[str, ...] = ()
    #: How long it takes until the cause is named. None: the trouble polls.
    minutes: int | None = 0
    #: Whether only ``explain`` names it.
    explained: bool = False
    #: Whether it then waits for Magnum's next try. Otherwise it ends at once.
    retried: bool = False


def run(words, adding=(), **choices):
    """Run the one command in the next step that has these words.

    :param adding: the flags that a ``repair`` must itself ask for.
    :param choices: for each placeholder, a function of the Walk.
    """
    return lambda walk: walk.run_command(words, adding, choices)


def do(words, action=None):
    """Do what the next step says in words. By default, remove the cause."""

    def step(walk):
        walk.assertIn(words, walk.advice)
        action(walk) if action else walk.lift()

    return step


def wait(minutes):
    """Let time pass, and read the next step again."""

    def step(walk):
        walk.lab.run_for(minutes, every=minutes)
        walk.read()

    return step


def admin_cloud(walk):
    """Write a clouds.yaml with an administrator's entry, and name that."""
    clouds = {"clouds": {"admin": walk.cloud_entry(admin=True)}}
    path = str(walk.saved_on_windows("clouds.yaml", clouds))
    variable = fixtures.EnvironmentVariable("OS_CLIENT_CONFIG_FILE", path)
    walk.useFixture(variable)
    return "admin"


def incident(name, *details):
    """Return one of the lab's incidents as a trouble."""

    def trouble(walk):
        found = incidents.SCENARIOS[name](walk.lab, *details)
        walk.cluster, walk.group = found.cluster, found.group
        walk.deleting = True
        return found.lift

    return trouble


def held(hold, request="delete"):
    """Return the trouble of a request under one of the controllers' holds."""

    def trouble(walk):
        walk.start(2 if request == "shrink" else 1)
        lift = walk.cluster.hold(hold, GROUP)
        getattr(walk, request)()
        return lift

    return trouble


def table(cases):
    """Decorate a subclass of Walk, to give it a test for each case."""

    def add_tests(cls):
        for name, case in cases.items():
            setattr(cls, f"test_{name}", _test_of(case))
        return cls

    return add_tests


def _test_of(case):
    def test(self):
        self.walk(case)

    return test


class Walk(base.CommandTestCase):
    """One cluster, with one operation on it."""

    #: None if the operation is the whole cluster's.
    group = GROUP
    deleting = False

    def _during_a_pause(self):
        self.lab.controllers.settle()

    def walk(self, case):
        self.case, self.client = case, client.Client(self)
        self.lift = case.trouble(self)
        if not case.explained and case.minutes is not None:
            self.lab.run_for(case.minutes, every=case.minutes or 1)
        self.read()
        for word in case.words:
            self.assertIn(word.format(walk=self), self.said)
        for step in case.steps:
            step(self)
        self.assert_ends()

    def start(self, nodes=1, **options):
        """Seed the cluster. With no nodes, it lacks the group."""
        self.cluster = self.seed(
            groups={GROUP: nodes} if nodes else {}, **options
        )
        if nodes:
            self.server = self.cluster.servers(GROUP)[0]
            self.machine = self.cluster.names("Machine", GROUP)[0]
        return self.cluster

    def delete(self):
        self.deleting = True
        self.cluster.delete_group(GROUP)

    def delete_cluster(self):
        self.group, self.deleting = None, True
        self.cluster.delete()

    def grow(self):
        self.cluster.resize(GROUP, 2)

    def shrink(self):
        self.cluster.resize(GROUP, 1)

    def record(self):
        cluster = self.cluster
        return cluster.group(self.group) if self.group else cluster.row()

    def read(self):
        """Read the cause and the next step, where their actor would."""
        if self.case.explained:
            names = filter(None, (self.cluster.uuid, self.group))
            shown = self.command("explain", *names, "-f", "json", code=(0, 1))
            cause = shown.json["deletions"][0]["causes"][0]
            form = "[{cause}] {summary} Next step ({actor}): {next_step}"
            self.said = form.format(**cause)
        else:
            self.said = self.record().status_reason or ""
        found = _NEXT_STEP.search(self.said)
        self.assertIsNotNone(found, self.said)
        code, actor, self.advice = found.groups()
        expected = (self.case.code, self.case.actor)
        self.assertEqual(expected, (code, actor), self.said)
        self.assertNotRegex(self.advice, "(?i)delete the machine|kubectl")
        for command in self._commands():
            unfilled = {*re.findall(r"\b[A-Z]{2,}\b", command)} - _CHOICES
            self.assertEqual(set(), unfilled, command)
        if self.deleting and not self.case.explained:
            self.assertEqual(code, self.cause(self.cluster, self.group))
            self.assertIn(f"[{code}]", self.cluster.row().status_reason)

    def _commands(self):
        return re.findall(r"`([^`]*)`", self.advice)

    def run_command(self, words, adding, choices):
        found = [each for each in self._commands() if words in f"{each}`"]
        self.assertEqual(1, len(found), self.advice)
        program, *arguments = (
            str(choices[word](self)) if word in choices else word
            for word in shlex.split(found[0])
        )
        is_operator = self.case.actor == OPERATOR
        if program == "openstack":
            self.client.run(" ".join(arguments), admin=is_operator)
            return
        self.assertEqual(PROGRAM, program)
        if not is_operator:
            self.assertRegex(self.advice, "[Aa]sk the operator")
        self.shown = self.command(*arguments, code=(0, 1)).out
        for flag in adding:
            flag = flag.format(walk=self)
            self.assertIn(f"add {flag}", " ".join(self.shown.split()))
            arguments += flag.split()
            self.shown = self.command(*arguments, code=(0, 1)).out
        if arguments[0] == "repair":
            # It has only printed a plan, whose last line applies it.
            program, *arguments = shlex.split(self.shown.splitlines()[-1])
            self.assertEqual(PROGRAM, program, self.shown)
            # With 1, it leaves the rest to the controllers and Magnum's poll.
            self.bare(*arguments, code=(0, 1))

    def assert_ends(self):
        """It ends, though nobody does anything more."""
        cluster = self.cluster
        self.lab.run()
        if self.case.retried:
            self.lab.run_for(10)
        self.assertIsNone(getattr(self.record(), "status_reason", None))
        if self.deleting and self.group:
            self.assert_group_deleted(cluster, self.group)
        elif self.deleting:
            self.assert_cluster_deleted(cluster)
        else:
            for record in (cluster.row(), *cluster.groups().values()):
                self.assertRegex(
                    record.status, "_COMPLETE$", record.status_reason
                )
                self.assertIsNone(record.status_reason)
            for name, group in cluster.groups().items():
                found = [server.status for server in cluster.servers(name)]
                self.assertEqual(["ACTIVE"] * group.node_count, found)
