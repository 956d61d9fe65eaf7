"""Every cause is staged, its next step is followed, and the operation ends.

Each ``test_SUBJECT.py`` is a table of :class:`walk.Case`. A command is taken
from the text that its actor reads, so wrong advice fails here.
"""
