"""What the package relies on in OpenStack's APIs, at the level of HTTP.

These run on the stand-in. ``tools/run cloud contract`` runs the same tests on
the real services, so the two cannot differ.
"""
