"""What a deletion does: the overrides, Magnum's rows and the lock."""
