"""The ``magnum-cluster-api-fix`` command: arguments and display."""
