"""``--object``: any Kubernetes object and those below it, without Magnum."""
