"""``check``: whether the plugin, and each idle cluster, has what it needs."""
