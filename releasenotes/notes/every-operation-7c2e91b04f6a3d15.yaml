---
prelude: >
    Later builds of version 0.1.0 also judge creates, resizes and upgrades, and
    have four security fixes. Only from version 0.2.0 does the number show that
    a build has them.
features:
  - |
    Creates, resizes and upgrades say in ``status_reason`` how far they are or
    what blocks them. ``list --all``, ``explain``, ``repair`` and new metrics
    cover them too.
  - |
    ``repair`` has ``--teardown``, ``--reset-status``, ``--remove-finalizer``,
    ``--all`` and ``--wait``. ``leftovers`` lists more, and deletes with
    ``--delete``. ``preview`` prints what the conductors would do. ``list`` has
    filters, and ``watch`` has ``--read-only``.
  - |
    Every applied step of the command is recorded in the system's log, as a
    Kubernetes Event and as a notification.
  - |
    New cause codes: ``controller-down``, ``volume-stuck``, ``no-progress``,
    ``quota-exceeded``, ``no-capacity``, ``create-refused``,
    ``node-not-joined``, ``control-plane-not-ready`` and ``rollout-waiting``.
    After ``stall_after`` the cause is never ``in-progress``.
upgrade:
  - |
    Run ``preview`` before you restart the conductors. A cluster's deletion now
    also removes the security groups of its Services.
  - |
    If you use the roles in ``deploy/rbac``, apply them again.
  - |
    Load ``deploy/watch/alerts.yaml`` again. The alerts name the cluster, and
    page only for the operator's causes. ``MagnumOperationWaitsForTenant`` and
    the cause ``no-progress`` take the place of ``MagnumDeletionSlow``. The
    metrics now hold the names of stuck clusters.
  - |
    ``repair`` exits with 0 when its steps were done and the controllers have
    the rest. Add ``--wait`` to get 0 only once the operation has ended.
  - |
    A default repair no longer removes third parties' finalizers; add
    ``--remove-finalizer NAME``. It no longer releases an OpenStackCluster whose
    resources exist; add ``--teardown``.
  - |
    ``repair --object`` needs an administrator's credential, one that is shown
    to see the machines' project, or ``--infrastructure-gone``.
  - |
    The command no longer reads a Magnum configuration that is saved as UTF-16.
    No conductor can read one either.
  - |
    Under Kolla, set ``magnum_api_image`` and ``magnum_conductor_image`` too.
security:
  - |
    An empty ``ca_file =`` in a client section turned TLS verification off for
    the package's calls. They are now verified like Keystone's.
  - |
    A tenant could delete a whole cluster, past the ``cluster:delete`` policy,
    by posting a node group with a forged request stamp. Such a stamp is now
    ignored.
  - |
    ``repair --credential`` accepted any credential for a cluster that lives
    on, whose users can read it. It now takes only a restricted application
    credential without the ``admin`` role. Revoke any other that you supplied.
  - |
    A tenant's reason no longer quotes errors that may hold internal addresses,
    accounts or secrets.
fixes:
  - |
    Clusters of other drivers, such as Heat and magnum-capi-helm, are no longer
    listed or changed. Naming one exits with 2.
  - |
    No record goes while a Nova cell is down, or while the Cluster is absent
    and the cluster's servers run. A cluster that is being moved keeps its load
    balancers. A shared load balancer and an Ingress's floating IP stay.
  - |
    A Cluster that is missing for a moment no longer fails a create or resize.
    An upgrade no longer carries out an expired request, or completes early or
    with the old version.
  - |
    The lock no longer needs hosts' clocks to agree. A changed kubeconfig is
    read again, and Keystone is reached at the service user's ``auth_url``.
  - |
    ``repair`` and ``watch`` send Magnum's notifications.
