"""A create, resize or upgrade, and the rotation of a credential."""
