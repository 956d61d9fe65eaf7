"""Whose a thing is, and whether it is unchanged and unused."""
