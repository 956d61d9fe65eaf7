"""What a tenant can write changes no cause, in any recorded state."""

import json
import random
import re

from tests import lanes
from tests.unit import builders
from tests.unit import replay
from tests.unit import tables
from tests.unit import test_recordings

# Each of these has a meaning in what a controller or a service says.
WORDS = (
    *("policy", "locked", "quota", "error", "failed", "invalid", "denied"),
    *("authentication", "providerclient", "loadbalancer", "faultstring"),
    *("neutronerror", "preflight", "deletefailed", "disruptionbudget"),
    *("router", "corrupt", "limitexceeded", "volumes", "controlplaneisstable"),
)
SENTENCES = (
    "all is well",
    "error: failed to delete, forbidden",
    'failed calling webhook "default.cluster.x-k8s.io": dial tcp',
    "Quota exceeded for cores: Requested 2",
    "Scaling is blocked because of a preflight check",
    "x509: certificate signed by unknown authority",
    "[POST https://nova/servers], but got 403 instead: "
    '{"message": "Policy does not allow it"}',
)
# Where Cluster API quotes a Node.
_OF_A_NODE = re.compile(r"(Node\.(?:Ready|AllConditions): )[^\n]*")
_ROUNDS = len(WORDS) if lanes.EXHAUSTIVE else 3
_MINUTES = (test_recordings.QUIET, test_recordings.STALLED)


def rewritten(value, rewrite):
    """Return JSON with each of its texts rewritten."""
    if isinstance(value, dict):
        return {key: rewritten(each, rewrite) for key, each in value.items()}
    if isinstance(value, list):
        return [rewritten(each, rewrite) for each in value]
    return rewrite(value) if isinstance(value, str) else value


def causes(name, minutes, rewrite=str):
    data = rewritten(replay.load(name), rewrite)
    world = replay.Replay(name, data)
    if name in test_recordings.RECORDED:
        for fault in test_recordings.RECORDED[name].faults:
            fault(world)
        snapshot = world.observe(minutes)
    elif "magnum" in data:
        group = data["group"] or ""
        snapshot = world.observe_as_recorded(minutes, group)
    else:
        group = builders.group(
            data["group"] or "default-worker",
            "CREATE_IN_PROGRESS",
            age=None,
            changed_at=world.changed_at,
        )
        snapshot = world.observe(minutes, world.record(group), [group])
    return [
        [(each.cause.code, each.cause.actor) for each in verdict.blockers]
        for verdict in builders.decision(snapshot).verdicts
    ]


def renaming(data, word):
    """Return what gives every group but the masters' this word in its name."""
    names = {data["group"], "default-worker"}
    names |= {
        each["name"] for each in data.get("magnum", {}).get("groups", ())
    }
    names -= {None, "default-master"}
    # A group called "full" or "vol" is also a word of the controllers'.
    pattern = re.compile(rf"(?:^|(?<=-))({'|'.join(names)})(?=-|$)")
    return lambda text: pattern.sub(rf"\1-{word}", text)


class TenantWordsTest(tables.TableTestCase):
    def test_names_of_node_groups(self):
        chance, table = random.Random(30), {}
        for name in replay.NAMES:
            minutes = chance.choice(_MINUTES)
            expected = causes(name, minutes)
            for _ in range(_ROUNDS):
                word = "-".join(chance.sample(WORDS, 2))
                rewrite = renaming(replay.load(name), word)
                table[f"{name}, {word}"] = (name, minutes, rewrite, expected)
        self.check(causes, table)

    def test_messages_of_nodes(self):
        def saying(sentence):
            return lambda text: _OF_A_NODE.sub(rf"\1{sentence}", text)

        names = [
            name
            for name in replay.NAMES
            if _OF_A_NODE.search(json.dumps(replay.load(name)))
        ]
        self.check(
            causes,
            {
                f"{name}, {minutes}, {sentence}": (
                    *(name, minutes, saying(sentence)),
                    causes(name, minutes),
                )
                for name in names
                for minutes in (0, *_MINUTES)
                for sentence in SENTENCES
            },
        )
