"""``list``, ``explain`` and ``preview``, which only read."""
