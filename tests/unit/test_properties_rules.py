"""Rules and reasons, given damaged objects and hostile text.

Rules are called directly, because the judge hides their exceptions.
"""

import contextlib
import dataclasses
import datetime
import unicodedata

import hypothesis
from hypothesis import strategies as st
import testtools

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.decide.deletion import remains
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.cloud import CloudView
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.rules import causes
from magnum_cluster_api_fix.rules import judge
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording
from tests.unit import builders as b
from tests.unit import fakes
from tests.unit import test_properties_support as support

ASKED_AT = b.NOW


def records_deleting(whole, name=support.GROUP):
    """Return the cluster's record, and the group being deleted, if any."""
    if whole:
        return b.deleting_record(), None
    group = b.group(name)
    return b.record(group), group


def read_all(raws):
    found = []
    for kind, raw in raws:
        with contextlib.suppress(errors.ServiceError):
            found.append(capi.read_object(kind, raw))
    return tuple(found)


def several(strategy):
    return st.lists(strategy, max_size=4).map(tuple)


def resources(api, id_=support.texts, name=support.texts, **fields):
    return st.builds(b.resource, st.just(api), id_, name, **fields)


failures = st.builds(
    b.failure,
    st.sampled_from((kinds.MACHINE, Api.SERVERS, Api.BALANCERS)),
    st.sampled_from(Problem),
    message=support.texts,
)
in_cloud = st.one_of(
    resources(
        Api.SERVERS,
        st.just("server") | support.texts,
        support.texts.map(f"{support.MACHINE}{{}}".format),
        status=st.just("ERROR") | support.texts,
        locked=st.booleans(),
        fault=support.texts,
    ),
    resources(
        Api.BALANCERS,
        status=support.texts,
        description=st.sampled_from((b.FOR_SERVICE, b.BY_PROVIDER)),
    ),
    resources(Api.NETWORKS, st.just("net")),
    resources(Api.PORTS, network_id=st.just("net")),
)
some_apis = st.just(()) | several(st.sampled_from(Api))
views = st.builds(
    lambda found, **fields: b.cloud(*found, **fields),
    several(in_cloud),
    down=some_apis,
    forbidden=some_apis,
    unread=some_apis,
    credential_refused=st.none() | st.booleans(),
)
events = st.builds(
    Event,
    st.just("uid-OpenStackServer"),
    st.just("Faileddeleteport"),
    support.texts,
)


@st.composite
def deletions(draw):
    record, group = records_deleting(
        draw(st.booleans()), draw(st.just(support.GROUP) | support.texts)
    )
    chosen = draw(
        st.lists(
            st.sampled_from((*support.OBJECTS, support.FOREIGN)), max_size=6
        )
    )
    raws = [(kind, draw(support.damaged(raw))) for kind, raw in chosen]
    top = read_all([(kinds.CLUSTER, draw(support.damaged(support.CLUSTER)))])
    hours = draw(st.sampled_from((0, 1, 99)))
    snapshot = b.snapshot(
        record,
        *read_all(raws),
        now=ASKED_AT + datetime.timedelta(hours=hours),
        cluster=draw(st.sampled_from((*top, None))),
        topology=Topology((), draw(support.texts)),
        has_secret=draw(st.none() | st.booleans()),
        class_missing=draw(st.booleans()),
        events=draw(several(events)),
        cloud=draw(st.just(CloudView({})) | views),
        failures=draw(st.just(()) | several(failures)),
    )
    return remains.of(snapshot, record, group)


class RulesTestCase(testtools.TestCase):
    def assert_storable(self, reason, limit=1000):
        self.assertLessEqual(len(reason), limit)
        for character in set(reason):
            self.assertLessEqual(len(character.encode()), 3)
            self.assertNotIn(
                unicodedata.category(character), ("Cc", "Cf", "Zl", "Zp")
            )

    def explain(self, deletion):
        """Check all that is said of it, and return the rules that spoke."""
        spoke = {rule for rule in causes.OF_DELETIONS if [*rule(deletion)]}
        verdict = judge.Judge().deletion(deletion)
        if not remains.nothing_is_left(deletion):
            reason = wording.waiting(verdict)
            self.assert_storable(reason)
            self.assertEqual(ASKED_AT, stamp.parse(reason))
            self.assertIn(f"[{verdict.blockers[0].cause.code}]", reason)
            self.assertIn("Next step (", reason)
            self.assert_storable(wording.of_groups([verdict] * 2))
        return spoke


class RulesTest(RulesTestCase):
    def troubled(self, whole, raws):
        record, group = records_deleting(whole)
        objects = read_all(raws)
        found = [
            b.resource(Api.BALANCERS, "lb", description=b.FOR_SERVICE),
            b.resource(Api.NETWORKS, "net"),
            b.resource(Api.PORTS, "port", network_id="net"),
            b.server("server", "renamed", status="ERROR"),
            *([] if whole else [b.server("x", "")]),
        ]
        snapshot = b.snapshot(
            record,
            *(o for o in objects if o.kind != kinds.CLUSTER),
            now=ASKED_AT + datetime.timedelta(hours=1),
            cluster=next(
                (o for o in objects if o.kind == kinds.CLUSTER), None
            ),
            has_secret=False,
            webhook_down=kinds.CLUSTER,
            cloud=b.cloud(*found, down=[Api.VOLUMES], ca_untrusted=True),
            failures=(b.failure(Api.SERVERS),),
        )
        return remains.of(snapshot, record, group)

    def test_each_field_damaged_in_turn_reaches_every_rule(self):
        spoke = set()
        below = [support.OBJECTS[0], support.OBJECTS[3], support.FOREIGN]
        hostile = "\x00\x1b[0m\U0001f4a5{0}\n\ud800 word" * 40
        wrong = () if support.QUICK else (support.MISSING, None, 7, [[]])
        for kind, raw in support.EVERY_OBJECT:
            company = below if kind == kinds.CLUSTER else []
            for path in support.paths(raw):
                for new in (*wrong, hostile):
                    raws = [(kind, support.replaced(raw, path, new)), *company]
                    for whole in (False, True):
                        spoke |= self.explain(self.troubled(whole, raws))
        self.assertNotEqual(set(), spoke)
        self.assertEqual(set(), set(causes.OF_DELETIONS) - spoke)

    @support.settings
    @hypothesis.given(deletions())
    def test_any_snapshot_is_explained(self, deletion):
        self.explain(deletion)

    @support.settings
    @hypothesis.given(deletions(), failures)
    def test_failed_read_never_finishes_anything(self, deletion, failure):
        hypothesis.assume(failure.problem is not Problem.FORBIDDEN)
        empty = b.having_read(deletion.snapshot)

        def finishes(snapshot):
            left = remains.of(snapshot, snapshot.record, deletion.group)
            return remains.nothing_is_left(left)

        self.assertTrue(finishes(empty))
        for unread in (
            {"failures": (failure,)},
            {"cloud": empty.cloud.failing(Api.SERVERS, failure)},
            {"cloud": CloudView({})},
            {"cluster_read": False},
            {"whole_cluster": False},
        ):
            snapshot = b.having_read(empty, **unread)
            self.assertFalse(finishes(snapshot), unread)


class LastObjectTest(testtools.TestCase):
    def finishes(self, whole, kind, raw):
        record, group = records_deleting(whole)
        source = fakes.Source({kind: [raw]})
        snapshot = fakes.observe(source, fakes.Cloud(), record, [group])
        return remains.nothing_is_left(remains.of(snapshot, record, group))

    def test_damaged_object_still_keeps_its_record(self):
        label = ("metadata", "labels", kinds.GROUP_LABEL)
        for whole in (False, True):
            self.assertTrue(self.finishes(whole, None, None))
        for kind, raw in dict(support.OBJECTS).items():
            for path, new, damaged in support.each_damage(raw):
                if support.QUICK and new not in (support.MISSING, "text"):
                    continue
                # Such an object is readable, and another group's.
                foreign = kind == kinds.OS_CLUSTER or (
                    new == "text" and path in (label, ("metadata", "name"))
                )
                for whole in (True,) if foreign else (False, True):
                    self.assertFalse(
                        self.finishes(whole, kind, damaged),
                        (kind.name, path, new),
                    )


class TextTest(RulesTestCase):
    @support.settings
    @hypothesis.given(support.texts | st.text())
    def test_any_text_becomes_storable(self, raw):
        self.assert_storable(text.printable(raw), len(raw))
        self.assert_storable(text.quote(raw), 302)
        scrubbed = text.scrub(raw)
        self.assert_storable(scrubbed, len(scrubbed))

    @support.settings
    @hypothesis.given(st.lists(support.texts, min_size=1), st.booleans())
    def test_any_group_names_make_a_storable_reason(self, names, recently):
        # Magnum makes the UUID. The builder would make it from the name.
        groups = [
            dataclasses.replace(b.group(name), uuid=b.record().uuid)
            for name in names
        ]
        self.assert_storable(
            wording.failed_groups(b.record().uuid, groups, recently=recently)
        )
