"""``watch``: the daemon and its metrics."""
