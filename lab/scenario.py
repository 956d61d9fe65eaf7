"""What a scenario is, and what it can need of the lane that runs it."""

from collections.abc import Callable
from collections.abc import Iterable
import dataclasses
import enum
from typing import Any

Act = Callable[[Any], object]


class Need(enum.Enum):
    """A part of the lab that only some lanes have."""

    STAND_IN_CLOUD = "a stage with the stand-in cloud"
    REAL_CLOUD = "real OpenStack services"
    REAL_CONTROLLERS = "the real controllers"
    REAL_CONDUCTORS = "real conductors that it calls over RPC"
    OPENSTACK_CLIENT = "the openstack command, in front of magnum-api"
    TERRAFORM = "Terraform, in front of magnum-api"


@dataclasses.dataclass(frozen=True)
class Scenario:
    """A function that plays one story, and fails by raising.

    Its one argument comes from the lane. The fields after ``needs`` are read
    where that is a :class:`lab.scenarios.stage.Stage`.
    """

    act: Act
    needs: frozenset[Need]
    #: Whose behaviour it shows, such as ``core``. It names its recordings.
    side: str = ""
    #: False deletes one node group, and the cluster stays.
    whole_cluster: bool = False
    #: It disturbs other clusters too.
    alone: bool = False
    #: It asks for its cluster itself, and needs ``whole_cluster``.
    from_nothing: bool = False
    #: The package keeps its default options and its memory.
    real_time: bool = False

    @property
    def name(self) -> str:
        return self.act.__name__.replace("_", "-")

    @property
    def summary(self) -> str:
        return self.act.__doc__.splitlines()[0]


class Collection(list[Scenario]):
    """The scenarios of one module.

    :param needs: what all of them need.
    :param fields: the other fields of a Scenario that they share.
    """

    def __init__(self, *needs: Need, **fields: Any) -> None:
        super().__init__()
        self._needs = needs
        self._fields = fields

    def add(
        self, needs: Iterable[Need] = (), **fields: Any
    ) -> Callable[[Act], Act]:
        """Return a decorator that adds a function, with its further needs."""

        def decorate(act: Act) -> Act:
            all_needs = frozenset((*self._needs, *needs))
            self.append(Scenario(act, all_needs, **self._fields | fields))
            return act

        return decorate
