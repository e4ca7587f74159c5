"""``--junit FILE``, which agrees with the exit status however a command ends.

The file says "not finished" before the command is even imported. Commands add their cases, and
``main`` adds the one for the exit status.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from futexlab.errors import FutexlabError, describe_os_error
from futexlab.support.files import write_whole
from futexlab.support.junit import Case, Result, as_xml

option = click.option(
    "--junit", metavar="FILE", help="Also write the outcome as JUnit XML, for a CI server."
)

_HELP = ("-h", "--help")
_COMMANDS = {
    "eval": _HELP,
    "check": _HELP,
    "compare": _HELP,
    "ab": _HELP,
    "nightly": (*_HELP, "--schedule", "--pin", "--accept", "--list"),
}
"""Each with the options under which it has no outcome, and leaves the file alone."""
_START_BYTES = 4096
_UNFINISHED = "It has not finished: it is still going, or it was killed."


class JunitFile:
    """Without ``--junit`` it does nothing."""

    def __init__(self) -> None:
        self.summary = ""
        """The outcome in words, if no error is raised."""
        self.inconclusive = False
        """Whether an exit status of 0 vouches for nothing."""
        self._command = ""
        self._path: Path | None = None
        self._began = False
        self._cases: list[Case] = []

    def read_arguments(self, command: str, arguments: Sequence[str]) -> None:
        """Ahead of the command's own parser, so that a mistyped option leaves no old file."""
        if command not in _COMMANDS:
            return
        finder = click.Command(command, params=[click.Option(["--junit"])], add_help_option=False)
        given = finder.make_context(
            command, list(arguments), resilient_parsing=True, ignore_unknown_options=True
        ).params["junit"]
        named = {word.partition("=")[0] for word in arguments}
        if isinstance(given, str) and named.isdisjoint(_COMMANDS[command]):
            self._command, self._path = command, _path_of(given)
            # Most scheduled starts find no night due.
            if not (command == "nightly" and "--due" in named):
                self.begin()

    def begin(self) -> None:
        if self._path and not self._began:
            self._write([self._outcome(Result.ERROR, _UNFINISHED)])
            self._began = True

    def add(self, cases: Callable[[], Iterable[Case]]) -> None:
        if self._path:
            self._cases.extend(cases())

    @contextmanager
    def concluding(self) -> Iterator[None]:
        try:
            yield
        except BaseException as ending:
            self._conclude(ending)
            raise
        self._conclude(None)

    def _conclude(self, ending: BaseException | None) -> None:
        result, text = self._judge(ending)
        is_idle = result is not Result.ERROR or isinstance(ending, KeyboardInterrupt)
        if not self._path or (not self._began and is_idle):
            return
        try:
            self._write([self._outcome(result, text), *self._cases])
        except FutexlabError as error:
            if result in (Result.PASSED, Result.SKIPPED):
                raise
            if str(error) not in text:
                click.echo(f"Error: {error}", err=True)

    def _judge(self, ending: BaseException | None) -> tuple[Result, str]:
        match ending:
            case None | SystemExit(code=0) | click.exceptions.Exit(exit_code=0):
                return Result.SKIPPED if self.inconclusive else Result.PASSED, self.summary
            case SystemExit(__cause__=BaseException() as crash):
                return Result.ERROR, repr(crash)
            case SystemExit(code=status) | click.exceptions.Exit(exit_code=status):
                return Result.FAILURE, self.summary or f"The exit status is {status}."
            case KeyboardInterrupt():
                return Result.ERROR, "It was interrupted."
            case click.ClickException():
                return Result.ERROR, ending.format_message()
            case FutexlabError():
                return Result.ERROR, str(ending)
            case OSError():
                return Result.ERROR, describe_os_error(ending)
        return Result.ERROR, repr(ending)

    def _outcome(self, result: Result, text: str) -> Case:
        return Case("futexlab", self._command, "outcome", result, text)

    def _write(self, cases: Sequence[Case]) -> None:
        assert self._path
        try:
            _require_ours(self._path)
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(self._path, as_xml(f"futexlab {self._command}", cases))
        except OSError as error:
            if not self._began:
                # An earlier command's. Emptying it needs neither room nor a writable folder.
                with suppress(OSError), self._path.open("r+b") as stale:
                    if _is_junit(stale.read(_START_BYTES)):
                        stale.truncate(0)
            raise FutexlabError(f"cannot write to {self._path}: {error.strerror}") from error


def current() -> JunitFile:
    found: JunitFile = click.get_current_context().meta.setdefault(__name__, JunitFile())
    return found


def require_usable(given: str) -> None:
    """For a file that a later command will write. Nothing is changed."""
    _require_ours(path := _path_of(given))
    try:
        tempfile.TemporaryFile(dir=next(each for each in path.parents if each.exists())).close()
    except OSError as error:
        raise FutexlabError(f"cannot write to {path}: {error.strerror}") from error


def _path_of(given: str) -> Path:
    if not given.strip():
        raise click.UsageError("--junit is empty.")
    try:
        return Path(given).expanduser().resolve()
    except RuntimeError as error:
        raise FutexlabError(f"cannot write to {given}: {error}") from error


def _require_ours(path: Path) -> None:
    """``compare --junit base.csv new.csv`` must not cost the user base.csv."""
    if not path.exists():
        return
    if not path.is_file():
        raise FutexlabError(f"cannot write to {path}: --junit takes an ordinary file")
    with path.open("rb") as file:
        if not _is_junit(file.read(_START_BYTES)):
            raise FutexlabError(f"{path} is not JUnit XML, so --junit will not replace it")


def _is_junit(start: bytes) -> bool:
    return not start.strip() or b"<testsuite" in start
