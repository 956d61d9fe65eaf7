---
prelude: >
    Version 0.2.0 destroys only what is shown to be unused, and records each
    step of the command in a file.
features:
  - |
    ``check --clusters`` lists idle clusters whose next operation would hang.
  - |
    From Magnum 21, ``openstack coe credential rotate`` gives a cluster a new
    credential of the caller, who becomes its owner.
  - |
    ``repair``, ``leftovers`` and ``watch`` append each step to an audit file,
    before and after it is taken. Choose the file with ``--audit-file`` or
    ``[cluster_api_fix] audit_file``. ``check`` shows which one is used.
  - |
    The line that applies a plan has ``--plan FINGERPRINT``. With it, nothing is
    done that the plan did not list. A bare ``--apply`` works as before.
  - |
    ``leftovers`` lists the servers and Machines that a living cluster has lost,
    and ``--delete-server ID`` deletes such a server, or a dead cluster's. It
    shows addresses, flavors and totals by project. ``watch`` exports
    ``lost_servers``, and ``deploy/watch`` has an alert and a Grafana dashboard.
  - |
    ``preview`` begins with a summary of each cluster, and takes the filters of
    ``list``. Searches and repairs show their progress on a terminal.
upgrade:
  - |
    Tables no longer wrap on a terminal; add ``--fit-width`` for that. The tables
    of ``leftovers`` and ``preview`` have more columns and a summary, so scripts
    should use ``-f json``. There a server's ``evidence`` can be ``description``.
  - |
    Nova must serve microversion 2.47, as it has since Pike.
  - |
    Every 15 minutes ``watch`` logs in once with each idle cluster's credential,
    and reads Glance, for the metric ``idle_cluster_trouble``. Load
    ``deploy/watch/alerts.yaml`` again for its two alerts.
  - |
    From Magnum 21, ``credential-refused`` and ``secret-missing`` have the actor
    ``tenant`` where the cluster's credential can be rotated, so they no longer
    fire the operator's alerts. To rotate, the conductor needs to reach the
    cluster's own Kubernetes API. Restart every conductor before tenants rotate:
    an older release does not delete a rotated credential with its cluster.
  - |
    ``leftovers --delete`` and ``repair --teardown`` keep a floating IP that is
    attached to nothing; add ``--delete-addresses``. ``leftovers --delete`` keeps
    application credentials; name the cluster and add ``--delete-credentials``.
  - |
    ``repair --all`` takes only operations that are blocked or stalled. Name the
    cluster to repair a healthy one.
  - |
    No flag deletes the server of a Machine that has a hook; add ``--lift-hook``.
    A finalizer that only has an object's API group somewhere in its name needs
    ``--remove-finalizer``.
  - |
    Magnum's service user must also be allowed to list Octavia's listeners,
    pools and members, and Neutron's subnets, ports and security group rules.
    The ``admin`` role allows that. A Service's load balancer that has another
    listener or a live member outside its cluster now stays when the cluster is
    deleted. Run ``preview`` before you restart the conductors.
  - |
    In a cloud of several regions, run ``check``. It fails unless the
    ``region_name`` options of Magnum's client sections name exactly one region.
  - |
    Run ``repair --credential`` again on each living cluster where you have used
    it. Its cloud controller and CSI plugins still have the old credential.
    With older drivers, such as 0.21, that needs ``--replace-nodes``.
  - |
    If you have used ``--reset-status`` after a refused upgrade, the cluster's
    records name the wrong template. Upgrade it to the template that it runs.
  - |
    Earlier builds made Neutron create ``default`` security groups in deleted
    projects, and in project ``00000000000000000000000000000000``. You can
    delete those.
  - |
    ``--apply``, and ``watch`` without ``--read-only``, exit with 2 if they
    cannot write the audit file. By default it is in Magnum's ``log_dir``, or
    else below ``~/.local/state``. In a pod neither is used: mount a volume and
    set ``audit_file``. If ``watch`` runs in Kubernetes, apply
    ``deploy/watch/deployment.yaml`` again, which now claims a volume.
  - |
    The command refuses a Magnum configuration with a byte-order mark, as a
    conductor does. Save it as plain UTF-8.
  - |
    The command refuses a configuration file, kubeconfig, ``clouds.yaml``,
    certificate or key that is larger than 4 MiB. Only a kubeconfig and the
    file of ``--credential`` may still be a pipe.
  - |
    SIGTERM and SIGHUP end a command as Ctrl-C does, with exit code 130.
    ``watch`` is unchanged.
  - |
    The metrics ``deletions`` and ``oldest_deletion_age_seconds`` are removed.
    In your own alerts and dashboards, use ``operations`` and
    ``oldest_operation_age_seconds`` with ``operation="delete"``. These have
    the label ``actor``, and not ``kind``. The supplied alerts need no change.
  - |
    In the JSON of ``explain``, a ``repair`` in ``next_command`` no longer ends
    with ``--apply``, so it only prints the plan, as the text's command does.
    A script must then run the plan's last line, or add ``--apply`` itself.
security:
  - |
    A database error during a request could show the database's host and SQL to
    the tenant. The package now logs the error, and shows a short summary.
fixes:
  - |
    A database error after a deletion has begun no longer sets
    ``DELETE_FAILED``.
  - |
    A timeout of one project's or one resource's request no longer fails the
    requests of other projects.
  - |
    The audit records of ``leftovers`` have the project.
  - |
    ``check`` warns if lists may be incomplete for lack of the ``admin`` role.
  - |
    A cloud resource is deleted only if it is as its maker left it and nothing
    else uses it, by reads made just before. ``leftovers`` no longer deletes
    reused ports, addresses, load balancers and volumes, or those of clusters
    that live elsewhere.
  - |
    A cluster is read in the region in which it was built. A proxy's 404 no
    longer means that there are no trunks. Clean-up leaves the Secrets of a
    ``stack_id`` that another cluster has.
  - |
    The plan of ``--teardown`` refuses beforehand what the cloud would refuse,
    and gives the way out. Plans list every write and all that stays.
  - |
    The hook ``kcp-cleanup`` is never offered or lifted on a live Cluster, and
    no cause advises deleting a master. A pod's name cannot make
    ``--skip-drain`` skip the wait for volumes.
  - |
    ``--reset-status`` restores the template, images and CA, or refuses. A node
    whose health is unknown does not count as ready. ``--credential`` replaces
    every copy, also on an idle cluster.
