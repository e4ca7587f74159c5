"""Reports: one self-contained page, with its tables and figures as files beside it."""

from pathlib import Path

from futexlab.model.catalogue import Catalogue
from futexlab.report.rack import write_rack_report
from futexlab.report.run import ReportError, write_board_report
from futexlab.report.verdicts import print_verdicts
from futexlab.results.folder import RACK_MANIFEST

__all__ = ["ReportError", "print_verdicts", "write_report"]


def write_report(run: Path, reports: Path, catalogue: Catalogue) -> Path:
    """Write ``reports/<run>/`` for a run of any target, and return the path of its page."""
    write = write_rack_report if (run / RACK_MANIFEST).is_file() else write_board_report
    return write(run, reports, catalogue)
