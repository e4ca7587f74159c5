"""A run that only holds the place ``bench``, until its input ends. Each line asks if it does."""

import sys
import threading

from futexlab.errors import FutexlabError
from futexlab.targets.rack import labgrid
from futexlab.targets.rack.inventory import Settings


def settings(place="bench", name="board", **more):
    commands = {"power_command": "", "console_command": "", "labgrid_wait_seconds": 300}
    return Settings.model_construct(name=name, labgrid_place=place, **commands | more)


if __name__ == "__main__":
    try:
        with labgrid.acquired(settings(), threading.Event(), lambda doing: None) as require:
            print("held", flush=True)
            for _ in sys.stdin:
                require()
                print("held", flush=True)
    except FutexlabError as error:
        sys.exit(str(error))
