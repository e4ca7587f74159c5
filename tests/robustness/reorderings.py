"""Reorderings to plant in a copy of librtfutex's fast paths, each with the rule that it breaks."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reordering:
    name: str
    path: str
    """Below workloads/librtfutex/."""
    edits: tuple[tuple[str, str], ...]
    """Each is a text that occurs once, and what replaces it."""
    variant: str
    case: str
    scene: str
    rule: str

    def apply(self, text):
        for right, wrong in self.edits:
            assert text.count(right) == 1, f"{self.path} no longer has the place for this bug"
            text = text.replace(right, wrong)
        return text

    def file_in(self, root):
        return root / "workloads" / "librtfutex" / self.path

    def plant(self, root):
        path = self.file_in(root)
        path.write_text(self.apply(path.read_text()))


MP_REQUEST = "RTF_WRITE32(area->request, id + 1);"
MP_END_REQUEST = "RTF_WRITE32(area->request, 0);"
MP_SWAP = "__atomic_compare_exchange_n((uint32_t *)rtf_mp_words + id, &free"
MP_RELEASE = "if (RTF_UNLIKELY(!rtf_mp_du_release(id, mine)))"
FLAG_SWAP = "if (RTF_UNLIKELY(!rtf_pcp_du_bool_record(area, lock)))"
PF_RELEASE = "RTF_WRITE32(area->released[lock.word], released ^ lock.mask);"
RESTORE = "RTF_WRITE32(self->uprio, old);"
SECOND_LOOK = "RTF_UNLIKELY(RTF_READ32(area->marked)) ? rtf_fulock_asym_stored() : 0"
MONITOR_DRAW = """if (RTF_UNLIKELY(!rtf_spin_draw(&state->monitor.spin, &ticket)))
\t\treturn rtf_monitor_mutex_await_and_take("""

# The reorderings of one set are in different variants, and share a build.
FIRST_SET = (
    Reordering(
        "the lock is taken before the request is recorded",
        "include/rtfutex/mp.h",
        (
            (MP_REQUEST, ""),
            (f"return {MP_SWAP}", f"bool taken = {MP_SWAP}"),
            (
                "__ATOMIC_ACQUIRE, __ATOMIC_RELAXED);",
                f"__ATOMIC_ACQUIRE, __ATOMIC_RELAXED); {MP_REQUEST} return taken;",
            ),
        ),
        "mpcp-du",
        "lock",
        "inversion",
        "bound",
    ),
    Reordering(
        "admission is tested before the store only",
        "include/rtfutex/pcp.h",
        (
            (
                FLAG_SWAP,
                "uint32_t held = RTF_READ32(area->held[lock.word]);"
                "if (held & RTFUTEX_PCP_ADMITTED && rtf_pcp_record_counts(area, lock))"
                "{ RTF_WRITE32(area->held[lock.word], held | lock.mask); return 0; }" + FLAG_SWAP,
            ),
        ),
        "pcp-du-bool",
        "lock",
        "sleeper",
        "exclusion",
    ),
    Reordering(
        "the waiters' flag is read before the unlock is recorded",
        "include/rtfutex/pcp.h",
        (
            (
                PF_RELEASE,
                f"if (!RTF_READ32(area->call_on_unlock)) {{ {PF_RELEASE} return 0; }} {PF_RELEASE}",
            ),
        ),
        "pcp-du-pf",
        "unlock",
        "competitor",
        "progress",
    ),
    Reordering(
        "the lock is taken before the priority is raised",
        "include/rtfutex/detfutex.h",
        (
            (
                "RTF_WRITE32(self->uprio, ceiling);",
                "bool taken = rtf_detfutex_take(mutex, caller); RTF_WRITE32(self->uprio, ceiling);",
            ),
            (
                "!rtf_detfutex_take(mutex, caller)))\n\t\treturn rtf_detfutex_pp_wait(",
                "!taken))\n\t\treturn rtf_detfutex_pp_wait(",
            ),
        ),
        "detfutex-pp",
        "lock",
        "inversion",
        "bound",
    ),
    Reordering(
        "the ticket is drawn before the priority is raised",
        "include/rtfutex/uprio.h",
        (
            (
                f"old_prio = rtf_monitor_raise(caller);\n\t{MONITOR_DRAW}",
                "bool served = rtf_spin_draw(&state->monitor.spin, &ticket);"
                "old_prio = rtf_monitor_raise(caller);"
                "if (!served) return rtf_monitor_mutex_await_and_take(",
            ),
        ),
        "monitor",
        "lock",
        "competitor",
        "bound",
    ),
    Reordering(
        "the page is read before the store only",
        "include/rtfutex/fusyn.h",
        ((SECOND_LOOK, "(void)area, 0"),),
        "fulock-pi-asym",
        "unlock",
        "competitor",
        "bound",
    ),
)

SECOND_SET = (
    Reordering(
        "the preemption flag is read before the request ends",
        "include/rtfutex/mp.h",
        (
            (
                MP_END_REQUEST,
                f"if (!RTF_READ32(area->holds_back)) {{ {MP_END_REQUEST} return 0; }}"
                + MP_END_REQUEST,
            ),
        ),
        "fmlp-du",
        "unlock",
        "bystander",
        "base priority",
    ),
    Reordering(
        "the waiting priority is read before the priority is lowered",
        "include/rtfutex/uprio_monitor.h",
        ((RESTORE, f"if (old >= RTF_READ32(self->nprio)) {{ {RESTORE} return 0; }} {RESTORE}"),),
        "detfutex-pp",
        "unlock",
        "bystander",
        "base priority",
    ),
    Reordering(
        "the word is read again after the store",
        "include/rtfutex/fusyn.h",
        ((SECOND_LOOK, f"(RTF_READ32(*word), {SECOND_LOOK})"),),
        "fulock-pi-asym",
        "unlock",
        "competitor",
        "lifetime",
    ),
)

THIRD_SET = (
    Reordering(
        "the request ends before the lock is released",
        "include/rtfutex/mp.h",
        ((MP_RELEASE, f"{MP_END_REQUEST} RTF_BARRIER(); {MP_RELEASE}"),),
        "mpcp-du",
        "unlock",
        "inversion",
        "bound",
    ),
    Reordering(
        "the queue is read before the monitor is entered",
        "include/rtfutex/uprio.h",
        (
            (
                "if (RTF_UNLIKELY(!rtf_monitor_mutex_is_mine(state, caller)))\n\t\treturn EPERM;",
                "if (!rtf_monitor_mutex_is_mine(state, caller)) { return EPERM; }"
                "if (!state->waiters.first) { old_prio = rtf_monitor_seize(&state->monitor);"
                "state->owner = 0;"
                "return rtf_monitor_release(&state->monitor, old_prio, caller); }",
            ),
        ),
        "monitor",
        "unlock",
        "competitor",
        "progress",
    ),
)

FOURTH_SET = (
    Reordering(
        "waiters queue in the order of arrival",
        "src/uprio_monitor.c",
        (("slot_at(prev)->prio < slot->prio", "slot_at(prev)->prio > slot->prio"),),
        "monitor",
        "lock",
        "remote-queue",
        "order",
    ),
    Reordering(
        "a deferred preemption puts the thread behind its equals",
        "include/rtfutex/mp.h",
        (
            ("rtf_preempt()", "(rtf_preempt(), sched_yield())"),
            ("#include <rtfutex/base.h>", "#include <rtfutex/base.h>\n#include <sched.h>"),
        ),
        "mpcp-du",
        "lock",
        "all",
        "order",
    ),
)

SETS = FIRST_SET, SECOND_SET, THIRD_SET, FOURTH_SET
