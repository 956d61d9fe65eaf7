"""The entry point. It imports little, so that ``--help`` is quick."""

import argparse
from collections.abc import Iterator
from collections.abc import Sequence
import contextlib
import gc
import importlib
import logging
import signal
import sys
import threading
from typing import Any
import warnings

from cliff import command
from cliff import commandmanager

import magnum_cluster_api_fix
from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import options
from magnum_cluster_api_fix.command.common.application import Application
from magnum_cluster_api_fix.rules import text

_PACKAGE = magnum_cluster_api_fix.__name__

# Each is the class of that name, capitalized.
_SUBCOMMANDS = {
    "check": "Check that the plugin is active and has what it needs.",
    "list": "List every unfinished or failed deletion, oldest first.",
    "explain": "Show an operation down to its servers, its cause and the way "
    "out.",
    "repair": "Plan the repair of an operation, and with --apply carry it "
    "out.",
    "leftovers": "Report or delete what is left of clusters that Magnum no "
    "longer has.",
    "preview": "Print what the conductors would do next, and change nothing.",
    "watch": "Look after operations that Magnum does not poll, and serve "
    "metrics.",
}

# Each of the others has a folder of its own.
_REPORTS = ("explain", "list", "preview")


def _lazy(name: str, description: str) -> type[command.Command]:
    """Return a command that imports the real one when its parser is needed.

    For ``--help`` cliff loads every command, and Magnum takes seconds to load.
    """

    class Lazy(command.Command):
        _description = description

        def get_parser(self, prog_name: str) -> Any:
            where = f"report.{name}" if name in _REPORTS else f"{name}.command"
            module = importlib.import_module(f"{__package__}.{where}")
            factory = getattr(module, name.capitalize())
            self._command = factory(self.app, self.app_args, cmd_name=name)
            parser = self._command.get_parser(prog_name)
            parser.description = description
            return parser

        def take_action(self, arguments: argparse.Namespace) -> Any:
            return self._command.run(arguments)

    return Lazy


@contextlib.contextmanager
def _signals_as_ctrl_c() -> Iterator[None]:
    """Let SIGTERM and SIGHUP record the step and release the lock too."""
    with contextlib.ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if (
                threading.current_thread() is threading.main_thread()
                and signal.getsignal(number) is signal.SIG_DFL
            ):
                signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


class Program(Application):
    LOG = logging.getLogger(_PACKAGE)

    def __init__(self) -> None:
        manager = commandmanager.CommandManager(f"{_PACKAGE}.commands")
        for name, description in _SUBCOMMANDS.items():
            manager.add_command(name, _lazy(name, description))
        super().__init__(
            description="Find, explain and repair stuck operations on "
            "Magnum's Cluster API clusters and node groups.",
            version=magnum_cluster_api_fix.__version__,
            command_manager=manager,
            deferred_help=True,
        )

    def build_option_parser(self, *args: Any, **kwargs: Any) -> Any:
        kwargs["argparse_kwargs"] = {"prog": self.NAME, "allow_abbrev": False}
        parser = super().build_option_parser(*args[:2], **kwargs)
        for flag, what in (("file", "A file"), ("dir", "A folder")):
            parser.add_argument(
                f"--config-{flag}",
                action="append",
                default=[],
                metavar="PATH",
                help=f"{what} of Magnum's configuration; may be repeated. "
                "Default: where magnum-conductor looks.",
            )
        parser.add_argument(
            "--audit-file",
            type=options.name,
            metavar="FILE",
            help="Where each applied step is recorded. Default: "
            "[cluster_api_fix] audit_file, or else in Magnum's log_dir, or "
            "else below ~/.local/state.",
        )
        return parser

    def configure_logging(self) -> None:
        """Log only our own lines: those of libraries can quote requests."""
        logging.getLogger().addHandler(logging.NullHandler())
        verbosity = self.options.verbose_level
        self.LOG.setLevel(logging.DEBUG if verbosity > 2 else logging.INFO)
        if verbosity > 1:
            # The log's lines would run into it.
            self.progress.is_on = False
            self.LOG.addHandler(logging.StreamHandler(self.stderr))
        if self.options.log_file:
            try:
                handler = logging.FileHandler(self.options.log_file)
            except OSError as error:
                self.parser.error(
                    f"cannot open the log file: {error.strerror}"
                )
            handler.setFormatter(
                logging.Formatter(self.LOG_FILE_MESSAGE_FORMAT)
            )
            self.LOG.addHandler(handler)

    def interact(self) -> None:
        self.parser.error(f"choose a command: {', '.join(_SUBCOMMANDS)}")

    def run_subcommand(self, argv: list[str]) -> int:
        try:
            factory, name, rest = self.command_manager.find_command(argv)
        except ValueError:
            self.parser.error(
                f"no command {text.printable(argv[0])}; choose from: "
                f"{', '.join(_SUBCOMMANDS)}"
            )
        try:
            with contextlib.ExitStack() as stack:
                stack.callback(self.progress.clear)
                if name == "watch":
                    # This picks Magnum's threading model, so it comes first.
                    importlib.import_module("magnum.cmd")
                else:
                    # The daemon has its own handlers, which let a step finish.
                    stack.enter_context(_signals_as_ctrl_c())
                    # Imports and large plans make objects that all stay, so
                    # looking for garbage as often as usual costs seconds.
                    gc.set_threshold(1_000_000)
                subcommand = factory(self, self.options, cmd_name=name)
                parser = subcommand.get_parser(f"{self.NAME} {name}")
                return subcommand.run(parser.parse_args(rest)) or base.OK
        except KeyboardInterrupt:
            self.complain("Interrupted. It is safe to run this again.")
            return base.INTERRUPTED
        except BrokenPipeError:
            return base.BLOCKED
        except Exception as error:
            if self.options.debug:
                raise
            from magnum_cluster_api_fix.command.common import environment

            line, code = environment.diagnose(error)
            self.complain(line)
            return code


def main(argv: Sequence[str] | None = None) -> int:
    # Magnum's and the driver's deprecations are nothing an operator can fix.
    warnings.simplefilter("ignore")
    return Program().run(list(sys.argv[1:] if argv is None else argv))
