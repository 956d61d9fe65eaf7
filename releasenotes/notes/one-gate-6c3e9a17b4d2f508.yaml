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
    behind.
  - |
    If the driver has a Kubernetes role of your own, it needs ``get`` on the
    Secrets, ConfigMaps and ClusterResourceSets that it deletes. The driver's
    usual role has that.
  - |
    Add ``--skip-drain`` to scripts that use ``repair --delete-servers``,
    ``--delete-server`` or ``--teardown`` on a node group whose nodes are not
    drained. Try ``--skip-drain`` alone first. It now also ends the wait of a
    Machine that is already waiting for its volumes.
  - |
    ``leftovers --delete-volumes`` needs a ``CLUSTER``, and no longer goes with
    ``--all``. Run it once for each cluster whose data you want deleted.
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
security:
  - |
    Any member of a project could become a cluster's owner, and so get its
    administrator's kubeconfig, by rotating its credential.
fixes:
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
