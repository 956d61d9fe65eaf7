"""What a subcommand may ask of the running program."""

from typing import Any

from cliff import app

from magnum_cluster_api_fix.command.common import progress_line
from magnum_cluster_api_fix.rules import text


class Application(app.App):
    NAME = "magnum-cluster-api-fix"

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.progress = progress_line.Line(self.stderr)
        self.words: list[str] = []

    def run(self, argv: list[str]) -> int:
        # So that a plan can end with the line that applies it.
        self.words = list(argv)
        return super().run(argv)

    def complain(self, line: str) -> None:
        """Print one line on standard error."""
        self.progress.clear()
        print(f"{self.NAME}: {text.printable(line)}", file=self.stderr)
