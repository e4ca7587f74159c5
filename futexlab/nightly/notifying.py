"""Calling the user's notification command."""

from __future__ import annotations

import os
import subprocess

from futexlab.errors import FutexlabError
from futexlab.nightly.folder import NightlyFolder
from futexlab.nightly.measuring import ending, last_words
from futexlab.nightly.messages import Message
from futexlab.support import processes
from futexlab.support.text import decode

LIMIT_SECONDS = 300.0


def notify(command: str, folder: NightlyFolder, message: Message) -> None:
    """The message goes through standard input and variables, and never into the command."""
    variables = {
        "NIGHTLY_STATUS": str(message.status),
        "NIGHTLY_SUBJECT": message.subject,
        "NIGHTLY_NIGHT": message.night,
        "NIGHTLY_PAGE": str(folder.page),
    }
    # In memory, since a full disk is among the things to be told.
    with (
        os.fdopen(os.memfd_create("message"), "w+b") as body,
        os.fdopen(os.memfd_create("output"), "w+b") as output,
    ):
        body.write(message.body.encode(errors="replace"))
        body.seek(0)
        shell = ["sh", "-c", command]
        process = processes.start(shell, output, env=os.environ | variables, stdin=body)
        try:
            status = process.wait(LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            raise FutexlabError(f"the notification took over {LIMIT_SECONDS:g} s") from None
        finally:
            processes.stop(process)
        if status:
            output.seek(0)
            said = last_words(decode(output.read()))
            raise FutexlabError(f"the notification command {ending(status)}{said}")
