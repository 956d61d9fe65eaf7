---
prelude: >
    Version 0.2.0 destroys only what is shown to be unused, and records each
    step of the command in a file.
features:
  - |
    ``repair``, ``leftovers`` and ``watch`` append each step to an audit file,
    before and after it is taken. Choose the file with ``--audit-file`` or
    ``[cluster_api_fix] audit_file``. ``check`` shows which one is used.
upgrade:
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
    It no longer makes Neutron create a ``default`` security group in project
    ``00000000000000000000000000000000``; you can delete that group.
