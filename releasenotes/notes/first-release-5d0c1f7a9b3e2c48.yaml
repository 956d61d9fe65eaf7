---
prelude: >
    Version 0.1.0 takes over the deletion of node groups and clusters from
    Magnum's Cluster API driver. Every deletion finishes or names its blocker,
    and no record goes while one of its servers remains.
features:
  - |
    A deleting record's ``status_reason`` gives the time of the request, the
    cause of the wait, what is left and the next step.
  - |
    The ``magnum-cluster-api-fix`` command checks an installation, and lists,
    explains and repairs stuck deletions.
upgrade:
  - |
    Install the package into magnum-api and magnum-conductor, and restart both.
    Deletions that Cluster API had already begun finish by themselves. One that
    never began becomes ``DELETE_FAILED``, since its nodes may be in use:
    delete it again.
  - |
    A cluster's record now goes only after Nova has confirmed that its servers are
    gone. Magnum's service user must be allowed to list the servers of all
    projects, or ``[cluster_api_fix] verify_servers`` must be false.
