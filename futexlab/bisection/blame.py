"""Failures that are this machine's, whichever commit met them."""

from __future__ import annotations

import re

from futexlab.builder.git import GitError
from futexlab.errors import FutexlabError

_THE_MACHINES = re.compile(
    "|".join(
        (
            # The disk.
            r"No space left on device|Disk quota exceeded|Read-only file system",
            r"Input/output error|cannot (store the results|write|use the cache)",
            # Memory and processes.
            r"Cannot allocate memory|memory exhausted|out of memory allocating|[Cc]annot fork",
            r"Killed signal terminated|\] (Killed|Terminated|Interrupt)$|Error 1(30|37|43)$",
            r"killed by signal (9|15)\b|terminating on signal",
            # A tool or a library that only some commits need.
            r"Error 127$|: (command )?not found$|is not installed|packages are missing",
            r"\b(scripts|tools|certs)/\S+ fatal error: \S+ No such file|cannot find -l",
            # What a power cut leaves in the cache.
            r"file format not recognized|file truncated",
        )
    ),
    re.MULTILINE,
)


def is_the_machines(error: FutexlabError) -> bool:
    """If not, it may still be. A control run shows that."""
    return isinstance(error, GitError) or bool(_THE_MACHINES.search(str(error)))
