"""The ``futexlab`` command.

``futexlab NAME`` runs the click command called ``command`` in ``futexlab/cli/NAME.py``.
Modules whose names begin with an underscore are helpers. A command that needs another exit
status for its errors than 1 sets ``context_settings={"obj": {"error_status": N}}``.
"""

from __future__ import annotations

import errno
import importlib
import pkgutil
import signal
from types import FrameType
from typing import Any, NoReturn

import click

from futexlab import __version__, cli
from futexlab.cli import _junit
from futexlab.errors import FutexlabError, describe_os_error

INTERRUPTED = 130


def _interrupt(_signal: int, _frame: FrameType | None) -> None:
    raise KeyboardInterrupt


class _Commands(click.Group):
    """Imports a command only when it is used, since pandas alone takes a second."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = (module.name for module in pkgutil.iter_modules(cli.__path__))
        return sorted(m.replace("_", "-") for m in modules if m != "main" and m[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{cli.__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing:
            ctx.invoked_subcommand = args[0]
            _junit.current().read_arguments(args[0], args[1:])
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        # Being told to stop unwinds like Ctrl-C, so that emulators end and results are saved.
        stops = [
            s for s in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(s) == signal.SIG_DFL
        ]
        for stop in stops:
            signal.signal(stop, _interrupt)
        try:
            with _junit.current().concluding():
                return super().invoke(ctx)
        except FutexlabError as error:
            self._fail(ctx, str(error))
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            self._fail(ctx, describe_os_error(error))
        except MemoryError:
            self._fail(ctx, "there is not enough memory")
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        finally:
            for stop in stops:
                signal.signal(stop, signal.SIG_DFL)

    def _fail(self, ctx: click.Context, message: str) -> NoReturn:
        command = self.get_command(ctx, ctx.invoked_subcommand or "")
        settings = command.context_settings.get("obj", {}) if command else {}
        click.echo(f"Error: {message}", err=True)
        ctx.exit(settings.get("error_status", 1))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Build, boot and measure real-time futex protocols."""
