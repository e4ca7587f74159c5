"""``python -m benchmarks.paces RUN...`` prints the table of ``futexlab/run/pace.py``.

It takes the finished boots of runs on ``qemu-arm64`` whose plans are still today's. Runs of the
``paper`` profile on an idle machine suit it best, and need not be complete.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from futexlab.catalogue import load_catalogue
from futexlab.model.catalogue import Catalogue
from futexlab.results.folder import RunFolder
from futexlab.results.manifest import Manifest
from futexlab.run.pace import pace_of
from futexlab.run.planning import plan_board
from futexlab.run.selection import select
from futexlab.targets import reopen_target

_LEAST = 0.01


def paces(manifests: Iterable[Manifest], catalogue: Catalogue) -> dict[str, float]:
    """For each experiment, the pace with which its boots would have been forecast exactly."""
    unexpected: dict[str, float] = defaultdict(float)
    planned: dict[str, float] = defaultdict(float)
    for manifest in manifests:
        assert manifest.request
        chosen = select(manifest.request, catalogue.experiments, catalogue.variants)
        machines = reopen_target(catalogue, manifest).machines()
        board = plan_board(chosen, manifest.request, machines, catalogue.variants)
        took = {boot.plan_key: boot.wall_seconds for boot in manifest.boots if boot.complete}
        for each, seconds in board.expected:
            if wall_seconds := took.get(each.plan_key):
                jobs = (task for task in each.plan.tasks if task.role == "measure")
                unexpected[each.experiment] += wall_seconds - seconds
                planned[each.experiment] += sum(job.seconds for job in jobs)
    return {n: max(pace_of(n) + unexpected[n] / planned[n], _LEAST) for n in planned}


if __name__ == "__main__":
    runs = [RunFolder.open(Path(name)).manifest() for name in sys.argv[1:]]
    for name, pace in paces(runs, load_catalogue()).items():
        print(f'    "{name}": {pace:.2g},')
