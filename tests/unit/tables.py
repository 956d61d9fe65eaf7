"""Tests that are tables of named cases."""

import testtools


class TableTestCase(testtools.TestCase):
    def check(self, function, table):
        """Each row is the function's arguments, then the expected result.

        All rows run, and a failure shows only those that differ.
        """
        self.assertNotEqual({}, table)
        wrong = [
            f"{name}:\n  expected {expected!r}\n  found    {found!r}"
            for name, (*arguments, expected) in table.items()
            if (found := function(*arguments)) != expected
        ]
        if wrong:
            self.fail("\n" + "\n".join(wrong))
