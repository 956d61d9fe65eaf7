"""Cluster API's and its OpenStack provider's controllers, played in Python.

Start with :mod:`lab.fake_controllers.fixture`.

They roll out one machine at a time, and heal as with upstream's class: a
machine is replaced after 10 minutes without a Node, or 5 minutes NotReady.
Nothing is replaced while more than 80% of a group is not healthy, so a group
of one never is. The label ``auto_healing_enabled=false`` turns healing off.

They follow Cluster API 1.13's source in these points too:

- No master is added or removed while another has no Node, a silent kubelet or
  a crashing etcd. A Node that is NotReady holds nothing up.
- The master that goes is the oldest of the first kind that exists: marked
  with ``cluster.x-k8s.io/delete-machine``, outdated and crashing, outdated,
  any.
- No worker is added or healed while the masters are being upgraded.
- An autoscaled group starts at its minimum. A seeded one has its
  ``node_count``.
- ``Resized``, ``ControlPlaneInitialized`` and a provisioned phase are not set
  back when a Node falls sick or an object goes.

Unlike the real ones, they have one failure domain, upgrade all node groups at
once, and write no Event for a failed preflight check. On the lab's own schemas
they write statuses and the objects below the Cluster straight into etcd, so
``managedFields`` does not show them.
"""
