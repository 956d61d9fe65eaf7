"""Scenarios that need the real managers, and real time.

Each expects what the package should do, so one fails where it does not.
"""
