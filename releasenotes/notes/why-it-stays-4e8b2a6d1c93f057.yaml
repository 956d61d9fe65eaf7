---
fixes:
  - |
    A teardown that finishes says why each resource stays, and names
    ``--delete-addresses`` for a detached floating IP.
  - |
    For a cluster with many deleted servers, Nova is asked for one list in place
    of each server.
