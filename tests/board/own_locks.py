"""A user's folder: both scaffolds, and copies of them that each break a promise."""

from dataclasses import dataclass

from futexlab.catalogue.scaffold import new_variant

STOCK, KERNEL = "mine", "my-kernel"
# Without the optional ->holder(), the preloadable library has to keep its own books.
NAMELESS = "nameless"
# A second kernel half, which also uses its area of the thread page and the scheduler's hooks.
HOOKED = "hooked"
SOUND = (STOCK, KERNEL, NAMELESS, HOOKED)
# It does not nest, and says so.
SINGLE = "single"

HEADER = "NAME.h"
SWAP = """__atomic_compare_exchange_n(rtf_NAME_word(mutex), &unlocked, me, false,
\t\t\t\t\t   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)"""
TEST_THEN_SET = """RTF_READ(*rtf_NAME_word(mutex)) == unlocked &&
\t       (RTF_WRITE(*rtf_NAME_word(mutex), me), true)"""
LOCK = "RTF_INLINE int rtf_NAME_lock(rtf_mutex_t *mutex)\n{\n"
UNLOCK = "RTF_INLINE int rtf_NAME_unlock(rtf_mutex_t *mutex)\n{\n"
LOCK_PI = "result = rtf_futex_timed(word, FUTEX_LOCK_PI2 | scope(mutex), 0, deadline, NULL, 0);"
PLAIN_WAIT = """{
        uint32_t seen = __atomic_or_fetch(word, FUTEX_WAITERS, __ATOMIC_RELAXED);

        if (seen == FUTEX_WAITERS && __atomic_compare_exchange_n(word, &seen,
                rtf_tid | FUTEX_WAITERS, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return 0;
        result = rtf_futex_timed(word, FUTEX_WAIT_BITSET | scope(mutex), seen, deadline, NULL, ~0U);
        result = result == -ETIMEDOUT ? result : -EAGAIN;
    }"""
UNLOCK_PI = (
    "return -rtf_futex(rtf_NAME_word(mutex), FUTEX_UNLOCK_PI | scope(mutex), 0, 0, NULL, 0);"
)
PLAIN_WAKE = """__atomic_store_n(rtf_NAME_word(mutex), 0, __ATOMIC_RELEASE);
    rtf_futex(rtf_NAME_word(mutex), FUTEX_WAKE | scope(mutex), 1, 0, NULL, 0);
    return 0;"""
REFUSE_A_SECOND = """if (NAME_held)
        return EDEADLK;
    NAME_held = rtf_tid;
"""
ONE_AT_A_TIME = (
    (HEADER, LOCK, f"extern __thread bool NAME_held;\n{LOCK}\t{REFUSE_A_SECOND}"),
    (HEADER, UNLOCK, f"{UNLOCK}\tNAME_held = false;\n"),
    ("lock.c", "RTF_ASSERT_FITS", "__thread bool NAME_held;\nRTF_ASSERT_FITS"),
)
HOOKS = """static int sample(struct rtfutex_thread *self)
{
    return rtfutex_prio_from_fifo(*(u32 *)RTFUTEX_OWN_AREA(self->page, FAMILY));
}

static void publish(struct rtfutex_thread *next)
{
    ((u32 *)RTFUTEX_OWN_AREA(next->page, FAMILY))[RTFUTEX_OWN_AREA_SIZE / 4 - 1]++;
}

static long run_ioctl("""
ENTER = """if (self && cmd == RTFUTEX_IO(FAMILY, 15))
        return rtfutex_lazy_enter(self, FAMILY);
    if (self && cmd == RTFUTEX_IO(FAMILY, 14))
        return rtfutex_lazy_enter(self, RTFUTEX_CORE);
    if (cmd != """
USES_HOOKS = (
    ("kernel/family.c", "static long run_ioctl(", HOOKS),
    ("kernel/family.c", "if (cmd != ", ENTER),
    ("kernel/family.c", ".ioctl =", ".sample = sample, .publish = publish, .ioctl ="),
)
HOOKS_CHECK = """#include <sys/ioctl.h>
#include <unistd.h>

#include "tests/check.h"

CHECK(hooks_see_the_area, .variants = "hooked")
{
    volatile uint32_t *area;
    int domain;

    fl_become(10, 0);
    FL_MUST(rtf_thread_register() ?: rtf_domain_fd(&domain));
    EXPECT(!ioctl(domain, RTFUTEX_IO(RTF_HOOKED_FAMILY, 15), 0), "the ioctl failed");
    EXPECT(ioctl(domain, RTFUTEX_IO(RTF_HOOKED_FAMILY, 14), 0) && errno == EOPNOTSUPP,
           "the scheduler would call the hooks of a family that has none");
    area = rtf_own_area(RTF_HOOKED_FAMILY);
    area[0] = 42;
    fl_sleep(FL_MS);
    EXPECT(check_effective_prio(gettid()) == 42, "its floor was not applied");
    EXPECT(area[RTFUTEX_OWN_AREA_SIZE / 4 - 1], "nothing was published");
}
"""
# What the common checks do not ask of a lock, but a scaffold must get right.
CORNER_CHECKS = """#include <sys/mman.h>
#include <unistd.h>

#include "tests/actor.h"

static int lock_briefly(rtf_mutex_t *mutex)
{
    const struct timespec deadline = fl_timespec(fl_now() + 5 * FL_MS);

    return rtf_mutex_timedlock(mutex, &deadline);
}

CHECK(dead_holders_lock_stays_locked, .variants = "mine")
{
    rtf_mutex_t *mutex = check_mutex(variant, 0, 0);
    struct actor *holder = actor_open(actor_thread(20, 0), mutex);

    FL_MUST(rtf_mutex_open(mutex) ?: actor_call(holder, rtf_mutex_lock, mutex));
    actor_sleeper(10, 0, mutex, rtf_mutex_lock, mutex);
    actor_join(actor_stop(holder));
    /* The waiter gets to run only during the first. */
    EXPECT_ERROR(ETIMEDOUT, lock_briefly(mutex));
    EXPECT_ERROR(ETIMEDOUT, lock_briefly(mutex));
}

CHECK(raised_waiter_goes_first, .variants = "mine my-kernel")
{
    rtf_mutex_t *mutex = check_mutex(variant, 0, 0);
    struct actor *holder = actor_open(actor_thread(5, 0), mutex), *raised;

    FL_MUST(actor_call(holder, rtf_mutex_lock, mutex));
    actor_sleeper(20, 0, mutex, rtf_mutex_lock, mutex);
    raised = actor_block(actor_open(actor_thread(10, 0), mutex), rtf_mutex_lock, mutex);
    actor_set_prio(raised, 30);
    EXPECT_PRIO(holder, 30);
    EXPECT_ERROR(0, actor_call(holder, rtf_mutex_unlock, mutex));
    EXPECT_ERROR(0, actor_result(raised));
    EXPECT_PRIO(holder, 5);
    EXPECT_ERROR(EPERM, actor_call(holder, rtf_mutex_unlock, mutex));
}

CHECK(hand_over_survives_copy_on_write, .variants = "mine my-kernel")
{
    rtf_mutex_t *mutex = mmap(NULL, sizeof(*mutex), PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct actor *waiter;

    FL_MUST(rtf_mutex_init(mutex, &(struct rtf_mutex_attr){ .variant = variant }));
    FL_MUST(rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex));
    waiter = actor_block(actor_open(actor_thread(20, 0), mutex), rtf_mutex_lock, mutex);
    if (!check_fork())
        pause();
    EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
    EXPECT_ERROR(0, actor_result(waiter));
    EXPECT_ERROR(0, actor_call(waiter, rtf_mutex_unlock, mutex));
}
"""


@dataclass(frozen=True)
class Broken:
    caught_by: dict[str, str]
    """For each promise that it breaks, the check that must say so."""
    edits: tuple[tuple[str, str, str], ...]
    """File, old text and new text."""
    kernel: bool = False


def claims(trait):
    return ((HEADER, "RTF_NESTS", f"RTF_NESTS | RTF_{trait.upper()}"),)


BROKEN = {
    "wideopen": Broken(
        {"exclusion": "exclusion_between_threads"},
        tuple((HEADER, call, f"{call}\tif (mutex) return 0;\n") for call in (LOCK, UNLOCK)),
    ),
    "racy": Broken({"exclusion": "exclusion_under_preemption"}, ((HEADER, SWAP, TEST_THEN_SET),)),
    "calling": Broken(
        {"fast_path": "no_system_call_when_uncontended"},
        ((HEADER, LOCK, f"{LOCK}\tsched_yield();\n"),),
    ),
    "barging": Broken(
        {
            "bounded": "bounded_inversion",
            "inherits": "holder_inherits_from_a_waiter",
            "prio_order": "less_urgent_thread_does_not_barge",
        },
        (("lock.c", LOCK_PI, PLAIN_WAIT), ("lock.c", UNLOCK_PI, PLAIN_WAKE)),
    ),
    "inturn": Broken(
        {"prio_order": "priority_grant_order"},
        (("kernel/family.c", " || waiter->edge.prio < best->edge.prio", ""),),
        kernel=True,
    ),
    "unfair": Broken(
        {"fifo_order": "fifo_grant_order"}, ((HEADER, "RTF_PRIO_ORDER", "RTF_FIFO_ORDER"),)
    ),
    "flat": Broken({"nests": "nested_sections"}, ONE_AT_A_TIME),
    "mortal": Broken({"reports_death": "death_is_reported_to_a_waiter"}, claims("reports_death")),
    "roofless": Broken({"has_ceiling": "ceiling_keeps_other_sections_out"}, claims("has_ceiling")),
    "owned": Broken({"ownerless": "any_thread_may_unlock"}, claims("ownerless")),
    "copied": Broken({"in_kernel": "copy_names_the_same_lock"}, claims("in_kernel"), kernel=True),
    "patched": Broken(
        {"stock": "stock_variant_leaves_the_driver_alone"},
        (("lock.c", "return rtf_learn_tid()", "return rtf_thread_register() ?: rtf_learn_tid()"),),
    ),
    "silent": Broken(
        {"contention": "contention_is_counted"}, (("lock.c", "rtf_note_contention();", ""),)
    ),
}


def write(folder):
    for name in SOUND:
        new_variant(name, folder, kernel=name in (KERNEL, HOOKED))
    for change in USES_HOOKS:
        edit(folder, HOOKED, *change)
    (folder / "variants" / HOOKED / "checks" / "hooks.c").write_text(HOOKS_CHECK)
    (folder / "variants" / STOCK / "checks" / "corners.c").write_text(CORNER_CHECKS)
    edit(folder, NAMELESS, "lock.c", ".holder = holder,", ".holder = false ? holder : NULL,")
    new_variant(SINGLE, folder)
    for change in (*ONE_AT_A_TIME, (HEADER, "RTF_NESTS | ", "")):
        edit(folder, SINGLE, *change)
    for name, broken in BROKEN.items():
        new_variant(name, folder, kernel=broken.kernel)
        for change in broken.edits:
            edit(folder, name, *change)


def edit(folder, name, *change):
    file, old, new = (text.replace("NAME", name) for text in change)
    path = folder / "variants" / name / file
    assert old in path.read_text(), f"the scaffold's {file} has no {old!r}"
    path.write_text(path.read_text().replace(old, new))
