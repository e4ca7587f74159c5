"""A night as the test cases of a CI server."""

from __future__ import annotations

import json
from collections.abc import Iterator

from futexlab.nightly import messages
from futexlab.nightly.folder import NightlyFolder
from futexlab.nightly.state import Night, State, Status
from futexlab.report import junit
from futexlab.results.folder import RunFolder
from futexlab.support.junit import Case, Result

_RESULTS = {
    Status.GOOD: Result.PASSED,
    Status.INCONCLUSIVE: Result.FAILURE,
    Status.REGRESSION: Result.FAILURE,
    Status.FAILURE: Result.ERROR,
}


def of_night(folder: NightlyFolder, state: State, night: Night) -> Iterator[Case]:
    for name, board in night.boards.items():
        is_first = board.status is Status.GOOD and not board.verdicts
        text = "\n".join([messages.label(board), *messages.details(state, night, name)])
        result = Result.SKIPPED if is_first else _RESULTS[board.status]
        yield Case(name, "night", "verdict", result, text.replace("\n", ": ", 1))
        if board.run:
            yield from junit.of_board(name, RunFolder(folder.path / board.run).manifest())
        if board.report:
            yield from junit.of_claims(name, folder.path / board.report)
        for verdicts in board.verdicts:
            if verdicts.page:
                stored = (folder.path / verdicts.page).with_name("comparison.json")
                document = json.loads(stored.read_bytes())
                # Twice if one run is both references, so that no case comes and goes with that.
                for role in verdicts.roles:
                    yield from junit.of_comparison(name, f"against {role}", document)
