---
prelude: >
    Version 0.4.0 checks every destructive write in one place, and fixes nine
    ways in which it could do harm. The manual's page "What it can destroy"
    lists each such write.
upgrade:
  - |
    Run ``check`` before you restart the conductors. A ``region_name`` or
    ``endpoint_type`` that the catalog lacks, in a client section of Magnum's
    configuration, now makes deletions wait. It used to leave load balancers
    behind. Magnum's user must also be able to list volumes, or a machine that
    has a volume is not replaced, and ``repair`` does not delete its server.
  - |
    If you use the roles in ``deploy/rbac``, apply them again. A role of your own
    needs ``get`` on the Secrets, ConfigMaps and ClusterResourceSets that the
    conductor deletes, and ``list`` on them to log what a deletion leaves.
  - |
    Add ``--skip-drain`` to scripts that use ``repair --delete-servers``,
    ``--delete-server`` or ``--teardown`` on a node group whose nodes are not
    drained. Try ``--skip-drain`` alone first. It now also ends the wait of a
    Machine that is already waiting for its volumes.
  - |
    ``leftovers --delete-volumes`` needs a ``CLUSTER``, and no longer goes with
    ``--all``. Run it once for each cluster whose data you want deleted. If
    nothing shows that a ``stack_id`` was Magnum's, its leftovers have the
    evidence ``name``; check them, and delete them with ``openstack``.
  - |
    ``openstack coe credential rotate`` deletes no credential. The cluster's
    ``status_reason`` gives the command that does. While the current credential
    works, only the cluster's owner can rotate it; the operator can use ``repair
    --credential``. A cluster that another member has rotated with an earlier
    version has that member as its owner.
  - |
    A rotation and ``repair --credential`` now restart the cloud controller
    manager and Cinder's CSI plugins. ``repair --credential`` refuses a paused
    Cluster, another cluster's credential, and one that lacks a role or the key
    pair.
  - |
    A plan's fingerprint has changed. Make a plan again before you apply it.
  - |
    A site's rule that raises now gives the cause ``rule-failed``, and ``repair``
    overrides nothing until the rule is fixed or removed.
other:
  - |
    Magnum 21 and 22 are tested with magnum-cluster-api 0.38.
security:
  - |
    Any member of a project could become a cluster's owner, and so get its
    administrator's kubeconfig, by rotating its credential.
fixes:
  - |
    A cluster's delete request was lost if it overtook an update of the cluster's
    ``node_count``.
  - |
    ``repair`` advised deleting the server of a node whose drain was blocked.
  - |
    ``leftovers`` could delete the volumes of a tenant's own Kubernetes whose
    name looks like a ``stack_id``, a boot volume that was marked to be kept, the
    member of a user's load balancer, and a network that another cluster names.
  - |
    The conductor could replace a Machine whose Node had just appeared, or whose
    volume was still being made.
  - |
    An error in a rule could fail a paused operation.
  - |
    The load balancers of cloud controller 1.24 and older no longer hold up a
    deletion, and metadata from Cinder's drivers no longer keeps boot volumes.
  - |
    A rotation logs in with the new credential before it changes any copy,
    refuses if a role or the key pair would be lost, and restarts the add-ons.
  - |
    A long ``status_reason`` or a damaged annotation no longer slows or stops a
    poll, and a note that a tenant has posted is not shown as the operator's.
