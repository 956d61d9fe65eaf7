---
prelude: >
    Version 0.3.0 makes the statuses of creates, resizes and upgrades true. They
    complete when their nodes are ready, fail when they are blocked, and go on
    when the cause is removed.
features:
  - |
    A blocked create, resize or upgrade becomes ``*_FAILED`` after the new option
    ``fail_after`` (20 minutes), or at its ``create_timeout``. Nothing is
    deleted, and it still completes if its nodes become ready.
  - |
    The conductor replaces machines that never ran, such as after a full quota.
    ``repair --retry`` does so at any time.
  - |
    After a failed upgrade, a tenant can upgrade again to a template with the
    same version and another image.
  - |
    An update of a cluster's ``node_count``, which Terraform sends, resizes the
    default workers. An autoscaled group can be resized within its range.
  - |
    New causes: ``bootstrap-failed``, ``add-on-failed``, ``node-not-ready``,
    ``request-lost``, ``error-reported`` and ``operation-failed``. A complete
    cluster that lacks nodes has ``cause`` in its ``health_status_reason``.
upgrade:
  - |
    Run ``preview`` before you restart the conductors. It shows which old
    operations will fail at the first poll. Tell their owners, or set
    ``fail_after = 0``.
  - |
    Operations stay in progress until their nodes are ready, which is later than
    before. Give scripts that wait for them enough time.
  - |
    If the driver has a Kubernetes role of your own, run ``check``. The conductor
    now deletes Machines, patches MachineDeployments and gets
    ClusterResourceSets. The driver's usual role allows that.
  - |
    ``list --all`` and the metrics include failed clusters and node groups, and
    ``explain`` exits with 1 for them. Old failures may therefore raise alerts.
    Delete those clusters, or use ``repair --reset-status``.
fixes:
  - |
    An upgrade that Cluster API refuses, and a CA rotation, now return an error
    and leave the cluster as it was.
  - |
    ``check`` notices when a kubeadm manager or the OpenStack provider is down.
