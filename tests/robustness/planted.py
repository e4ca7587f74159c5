"""Bugs to plant in a copy of the driver, each with the test that must catch it."""

from dataclasses import dataclass

from futexlab.model.platforms import DEFAULT_SERIES


@dataclass(frozen=True)
class Bug:
    name: str
    path: str
    """Below drivers/rtfutex/. Its first part is the family."""
    right: str
    wrong: str
    catcher: str
    """``VARIANT CHECK``, or a stress program's name."""
    complaint: str = ""
    seconds: int = 4
    """How long a stress program may take to meet it."""

    @property
    def family(self):
        return self.path.partition("/")[0]

    def plant(self, root):
        path = root / "drivers" / "rtfutex" / self.path
        text = path.read_text()
        assert text.count(self.right) == 1, f"{self.path} no longer has the place for this bug"
        path.write_text(text.replace(self.right, self.wrong))


BOOST, ORDER, WAKE = "dropped boost", "wrong order", "missed wake-up"

PROTOCOL_BUGS = [
    Bug(
        BOOST,
        "pcp/ceiling.c",
        "&me->donation, &me->thread->node, &owner->node)",
        "&me->donation, &me->thread->node, &me->thread->node)",
        "pcp-du-bool bounded_inversion",
    ),
    Bug(
        "admission at the ceiling",
        "pcp/ceiling.c",
        "thread->base < smp_load_acquire",
        "thread->base <= smp_load_acquire",
        "pcp bounded_inversion",
    ),
    Bug(
        WAKE,
        "pcp/ceiling.c",
        "READ_ONCE(me->watcher)) || !plist_head_empty(&me->waiters)",
        "READ_ONCE(me->watcher))",
        "pcp-du-pf priority_grant_order",
    ),
    Bug(
        BOOST,
        "mp/boost.c",
        "if (me->requested || (me->defers && has_deferred_request(self)))",
        "if (me->requested || (!me->defers && has_deferred_request(self)))",
        "mpcp-du bounded_inversion",
    ),
    Bug(
        ORDER,
        "mp/queue.c",
        "lock->protocol == RTFUTEX_MP_MPCP ? self->base : 0",
        "self->base",
        "fmlp-new fifo_grant_order",
    ),
    Bug(
        WAKE,
        "mp/queue.c",
        "(plist_head_empty(&lock->waiters) ? 0 : RTFUTEX_MP_WAITERS));",
        "0);",
        "mpcp-du priority_grant_order",
    ),
    Bug(
        BOOST,
        "uprio/priority.c",
        "prio < self->task->normal_prio ? prio : RTFUTEX_PRIO_NONE",
        "prio < 0 ? prio : RTFUTEX_PRIO_NONE",
        "monitor uprio_section_defers_local_wakeups",
    ),
    Bug(
        ORDER,
        "uprio/mutex.c",
        "min(current->prio, MAX_RT_PRIO)",
        "0",
        "syscall priority_grant_order",
    ),
    Bug(
        WAKE,
        "uprio/priority.c",
        "waits = ustate_of(self) == expected;",
        "waits = true;",
        "monitor uprio_late_waits_and_stale_wakeups_do_nothing",
    ),
    Bug(
        "dropped change of priority",
        "detfutex/wait.c",
        "rtfutex_watch(self, true);",
        "",
        "detfutex detfutex_follows_priority_changes",
    ),
    Bug(
        ORDER,
        "detfutex/tree.c",
        "to_waiter(a)->prio < to_waiter(b)->prio",
        "to_waiter(a)->prio <= to_waiter(b)->prio",
        "detfutex detfutex_wakes_by_priority_then_arrival",
    ),
    Bug(
        WAKE,
        "detfutex/mutex.c",
        "queue->count > 1",
        "queue->count > 2",
        "detfutex priority_grant_order",
    ),
    Bug(
        BOOST,
        "fusyn/lock.c",
        "rtfutex_edge_link(graph, &lock->boost, &lock->queue.node, &owner->node);",
        "(void)graph;",
        "fulock-pi bounded_inversion",
    ),
    Bug(
        "stolen hand-over",
        "fusyn/lock.c",
        "return mode == RTFUTEX_FULOCK_SERIALIZED;",
        "return false;",
        "fulock fusyn_unlock_modes",
    ),
    Bug(
        WAKE,
        "fusyn/lock.c",
        "fuqueue_rouse(op, &lock->queue, first);",
        "",
        "fulock fusyn_unlock_modes",
    ),
    Bug(
        BOOST,
        "picv/helpers.c",
        "&helper->edge, &cond->node, &thread->node)",
        "&helper->edge, &cond->node, &cond->node)",
        "picv top_waiter_lends_to_every_helper",
    ),
    Bug(
        ORDER,
        "picv/wait.c",
        "waiter = top->from->thread;",
        "waiter = rb_entry(rb_last(&cond->node.donors.rb_root), typeof(*top), rank)->from->thread;",
        "picv wakes_by_priority_then_arrival",
    ),
    Bug(
        WAKE,
        "picv/wait.c",
        "while (release_top(",
        "if (release_top(",
        "picv destroy_right_after_broadcast",
    ),
]

SCHEDULER = f"sched/{DEFAULT_SERIES.name}.c"

CORE_BUGS = [
    Bug(
        "missed push",
        SCHEDULER,
        "&& thread->task == current)",
        "&& !thread->task)",
        "mpcp-du unseen_section_pushes_a_woken_thread_away",
    ),
    Bug(
        "stale pushable order",
        SCHEDULER,
        "if (!plist_node_empty(&p->pushable_tasks))",
        "if (!plist_node_empty(&p->pushable_tasks) && prio < 0)",
        "fulock-pi fusyn_raised_owner_is_pushed_first",
    ),
    Bug(
        "missed pull",
        SCHEDULER,
        "atomic_read(&rq->rd->rto_count))",
        "atomic_read(&rq->rd->rto_count) < 0)",
        "fulock-pi fusyn_lowered_owner_pulls_a_waiting_thread",
    ),
]

# These show that the stress programs can fail too.
STRESS_BUGS = [
    Bug(
        "two holders",
        "mp/queue.c",
        "if (err && give_up(me, lock))",
        "if (err && give_up(me, lock) && err != -ETIMEDOUT)",
        "fl-torture",
        "no exclusion",
    ),
    Bug(
        "stale floor",
        "mp/boost.c",
        "me->seen_boosted = next->boost_key;",
        "me->seen_boosted = next->revoked;",
        "fl-torture",
        "inversion",
        seconds=60,
    ),
    Bug(
        "leaked reference",
        "pcp/fault.c",
        "\ton_open(vma);",
        "\ton_open(vma);\n\ton_open(vma);",
        "fl-torture",
        "never freed",
    ),
    Bug(
        "forged priority",
        "uprio/priority.c",
        "min_t(u32, fifo, RTFUTEX_PRIO_APP_MAX)), cap)",
        "min_t(u32, fifo, RTFUTEX_PRIO_APP_MAX)), cap & 0)",
        "fl-misuse",
        "a forbidden one",
    ),
]
