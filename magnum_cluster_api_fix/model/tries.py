"""How the stuck machines of a create, resize or upgrade get replaced."""

import enum


class Obstacle(enum.Enum):
    """Why the conductor cannot replace the machines that never ran."""

    # The option retry_for is 0, or that time has passed.
    OVER = enum.auto()
    # Kubernetes forbids Magnum to delete a Machine.
    NO_RIGHT = enum.auto()
    # The time of the next try cannot be stored on the Cluster.
    UNSAVED = enum.auto()
    NOVA_UNREAD = enum.auto()
    CINDER_UNREAD = enum.auto()
    # The server is locked, or is not shown to have never booted.
    SERVER_STAYS = enum.auto()
    VOLUME_BUSY = enum.auto()


class Request(enum.Enum):
    """The request that replaces a stuck machine."""

    RESIZE = enum.auto()
    # A resize of any node group, while the cluster has no control plane yet.
    ANY_RESIZE = enum.auto()
    UPGRADE = enum.auto()
    # The control plane removes a master only when it has too many.
    FEWER_MASTERS = enum.auto()
