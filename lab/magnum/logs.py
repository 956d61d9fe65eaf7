"""Captures what Magnum, the driver and the plugin log."""

import logging

import fixtures


class _Collector(logging.Handler):
    def __init__(self, records: list[logging.LogRecord]) -> None:
        super().__init__()
        self._records = records

    def emit(self, record: logging.LogRecord) -> None:
        # Keep only text: a traceback would keep locks and sockets alive.
        self.format(record)
        record.msg, record.args = record.getMessage(), None
        record.exc_info = None
        self._records.append(record)


class Logs(fixtures.Fixture):
    def _setUp(self) -> None:
        self.records: list[logging.LogRecord] = []
        collector = _Collector(self.records)
        self.useFixture(fixtures.LogHandler(collector, level=logging.INFO))

    def messages(self, level: int = logging.INFO, name: str = "") -> list[str]:
        """Return those at or above a level, from loggers with a prefix."""
        return [
            record.getMessage()
            for record in self.records
            if record.levelno >= level and record.name.startswith(name)
        ]

    @property
    def text(self) -> str:
        formatter = logging.Formatter("%(levelname)s %(name)s %(message)s")
        return "\n".join(map(formatter.format, self.records))

    def clear(self) -> None:
        self.records.clear()
