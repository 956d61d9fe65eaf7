"""From a ``Snapshot`` and permissions to a ``Plan``, without I/O."""
