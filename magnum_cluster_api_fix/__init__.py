"""Deletions that finish, for Magnum's Cluster API driver."""

__version__ = "0.1.0"
