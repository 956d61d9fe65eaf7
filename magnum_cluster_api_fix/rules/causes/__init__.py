"""Our rules. Each is registered in ``setup.cfg``, as a site's would be."""
