"""Only a kernel series' own file reaches into the scheduler and rt_mutex. See core/sched.h."""

import re
import subprocess

import pytest

from futexlab.model.platforms import KERNEL_SERIES
from futexlab.support import assets
from tests.robustness.litmus.sources import blank_comments

DRIVER = assets.root() / "drivers" / "rtfutex"
SERIES_FILES = sorted((DRIVER / "sched").glob("*.c"))

# Linux's kernel/ is on the include path, and "futex/futex.h" comes from there.
PRIVATE_HEADER = re.compile(
    r'^\s*#\s*include\s*[<"]((?:\.\./|kernel/)*(?:sched|locking)/\S+|linux/rtmutex\.h)[>"]', re.M
)
INTERNAL = re.compile(
    r"""\b(?:
        (?:\w+_)?rq(?:_\w+)? | rt_prio_array | root_domain | cpupri\w* | \w*pushable_tasks
        | sched_class | sched_(?:rt_|dl_)?entity | \w*balance_callbacks? | resched_curr\w*
        | task_current\w* | on_cpu | (?:en|de)queue_task\w*
        | _*rt_mutex\w* | pi_top_task | pi_blocked_on | \w*pi_waiters?
    )\b | (?<=->)(?:rt|dl|se)(?=\.)""",
    re.VERBOSE,
)
# The hooks' header hands these on from the scheduler, and cannot see into them.
HANDED_ON = {"include/linux/rtfutex.h": {"rq", "sched_rt_entity"}}


def internals_in(text):
    return {*PRIVATE_HEADER.findall(text), *INTERNAL.findall(blank_comments(text))}


def test_no_other_file_names_them():
    others = {
        str(path.relative_to(DRIVER)): internals_in(path.read_text())
        for path in DRIVER.rglob("*.[ch]")
        if path not in SERIES_FILES
    }
    assert {name: found for name, found in others.items() if found} == HANDED_ON


@pytest.mark.parametrize("path", SERIES_FILES, ids=lambda path: path.name)
def test_a_series_file_would_be_noticed_anywhere_else(path):
    found = internals_in(path.read_text())
    assert found >= {"locking/rtmutex_common.h", "rt_mutex_setprio"}
    # Only the lazy variants need the run queue.
    assert (found >= {"sched/sched.h", "rq"}) == (KERNEL_SERIES[path.stem].families is None)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('#include "../../../kernel/sched/sched.h"', {"../../../kernel/sched/sched.h"}),
        ("#include <locking/rtmutex_common.h>", {"locking/rtmutex_common.h"}),
        ("return task->on_rq && task->pi_top_task;", {"on_rq", "pi_top_task"}),
        ("list_del(&p->rt.run_list);", {"rt"}),
        ('#include <linux/sched/rt.h>\n#include "core/sched.h"', set()),
        ("raw_spin_lock_irq(&p->pi_lock); /* Before the rq, as for an rt_mutex. */", set()),
    ],
)
def test_what_counts_as_internal(text, found):
    assert internals_in(text) == found


def test_a_series_without_a_file_does_not_build():
    def make(series):
        version, patchlevel = series.split(".")
        settings = f"VERSION={version}", f"PATCHLEVEL={patchlevel}", "CONFIG_RTFUTEX=y", "src=."
        command = ["make", "--silent", "--eval=objects: ; @echo $(obj-y)", "objects", *settings]
        return subprocess.run(command, cwd=DRIVER / "sched", capture_output=True, text=True)

    assert SERIES_FILES
    for path in SERIES_FILES:
        assert make(path.stem).stdout == f"{path.stem}.o\n"
    refused = make("5.4")
    assert refused.returncode
    assert "rtfutex is not ported to Linux 5.4" in refused.stderr
