"""Exit codes, and the errors that end a command with one line."""

OK = 0
BLOCKED = 1
BAD_USAGE = 2


class UsageError(Exception):
    """Bad arguments or configuration, or a name that does not exist."""


def exit_code(*, well: bool) -> int:
    return OK if well else BLOCKED
