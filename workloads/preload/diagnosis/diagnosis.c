// SPDX-License-Identifier: MIT
/* Reading the journal and the schedule into the history, and having each wait judged once. */

#include "diagnosis.h"

#include <errno.h>
#include <rtfutex.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench/clock.h"
#include "bench/frame.h"
#include "episodes.h"
#include "explain.h"

/* The inode of the first PID namespace, by whose IDs tracepoints name threads. */
#define FIRST_PID_NAMESPACE 0xeffffffc

static struct journal *journal;
static const struct source *source;
static char why_less[160];
static changes_t changes;
static LIST(struct entry) entries;
static uint64_t started, readings;

static const struct source *open_source(void)
{
	const struct source *found = NULL;
	struct stat namespace;
	int tracefs;

	if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != FIRST_PID_NAMESPACE) {
		strcpy(why_less, "this is a container with process IDs of its own");
	} else {
		tracefs = tracepoints_open();
		found = tracefs < 0 ? NULL : perf_open_all();
		if (!found && tracefs >= 0 && errno == ENOSYS)
			found = ftrace_open(tracefs);
		if (found)
			return found;
		snprintf(why_less, sizeof(why_less), "the scheduler's tracepoints are closed to it (%m)");
	}
	found = perf_open_own();
	if (!found && errno != ENOSYS)
		snprintf(why_less, sizeof(why_less), "perf events are closed to it (%m)");
	return found;
}

void diagnosis_start(struct session *session, uint64_t alarm)
{
	unsigned int traits = rtf_variant_traits(session->settings.variant);
	struct change self = { .tid = getpid(), .type = IS_DESCRIBED, .name = "fl-run" };
	struct sched_param param = { 0 };

	journal = &session->journal;
	episodes_alarm = alarm;
	protocol.inherits = traits & RTF_INHERITS;
	protocol.raises = traits & RTF_HAS_CEILING || (traits & RTF_BOUNDED && !protocol.inherits);
	if (traits & RTF_PINNED || session->settings.variant == RTF_PRIO_PROTECT)
		protocol.default_priority = session->settings.priority;
	source = open_source();
	history.sight = source ? source->sight : SEES_NOTHING;
	history.ceilings_hide = session->settings.variant == RTF_PRIO_PROTECT;
	journal->kernel_tells = history.sight == SEES_ALL && !history.ceilings_hide;
	history.beginning = started = self.time = fl_now();
	sched_getparam(0, &param);
	self.priority = param.sched_priority;
	*APPEND(changes) = self;
}

/* Its writer does not wait for us, so it counts only if its beginning stays while it is read. */
static bool copy_stretch(struct stretch *to, const struct stretch *from)
{
	uint64_t since = __atomic_load_n(&from->since, __ATOMIC_ACQUIRE);

	*to = *from;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return since && to->since == since && RTF_READ(from->since) == since;
}

/* Before the entries: a stretch leaves its desk only after it has been entered. */
static void read_desk(const struct desk *desk, uint64_t now, bool last)
{
	struct wait wait = { .relock = desk->relock };
	struct stretch hold;

	if (copy_stretch(&wait.stretch, &desk->wait) && wait.stretch.since + JOURNAL_BRIEF_NS < now) {
		wait.stretch.until = now;
		wait.stretch.unmet = true;
		history_add_wait(&wait);
		if (last)
			*APPEND(entries) = (struct entry){ ENTRY_WAIT, .stretch = wait.stretch,
							   .relock = wait.relock };
	}
	for (uint32_t i = 0; i < RTF_READ(desk->used) && i < DESK_HOLDS; i++) {
		if (!copy_stretch(&hold, &desk->holds[i].stretch))
			continue;
		if (hold.until > hold.since) {
			history_add_hold(&hold);
		} else if (hold.since < now) {
			hold.until = now;
			*APPEND(history.open_holds) = hold;
		}
	}
}

static void read_entries(void)
{
	uint32_t written = RTF_READ(journal->written);

	/* All of them, since a writer may have been preempted for long. */
	for (uint32_t i = 0; i < JOURNAL_ENTRIES; i++) {
		struct entry *entry = &journal->entries[(written + i) % JOURNAL_ENTRIES];

		if (__atomic_load_n(&entry->type, __ATOMIC_ACQUIRE) <= ENTRY_CLAIMED)
			continue;
		*APPEND(entries) = *entry;
		__atomic_store_n(&entry->type, ENTRY_FREE, __ATOMIC_RELEASE);
	}
	RTF_WRITE(journal->read, written);
}

static int by_end(const void *a, const void *b)
{
	uint64_t first = ((struct entry *)a)->stretch.until, second = ((struct entry *)b)->stretch.until;

	return (first > second) - (first < second);
}

static int by_time(const void *a, const void *b)
{
	const struct change *first = a, *second = b;

	return (first->time > second->time) - (first->time < second->time) ?: first->type - second->type;
}

/* Leaves only the waits among the entries. */
static void file_entries(void)
{
	size_t waits = 0;

	qsort(entries.at, entries.count, sizeof(*entries.at), by_end);
	EACH(entry, entries) {
		const struct stretch *stretch = &entry->stretch;

		if (entry->type == ENTRY_THREAD) {
			struct change change = { stretch->since, stretch->tid, .type = IS_DESCRIBED,
						 entry->priority, stretch->place, entry->chosen, "" };

			memcpy(change.name, entry->name, NAME_BYTES - 1);
			*APPEND(changes) = change;
		} else if (entry->type == ENTRY_HOLD) {
			history_add_hold(stretch);
		} else {
			history_add_wait(&(struct wait){ *stretch, entry->relock });
			entries.at[waits++] = *entry;
		}
	}
	entries.count = waits;
}

/* What is later than @now waits for the next reading, since earlier things may yet come in. */
static void file_changes(uint64_t now)
{
	uint64_t drained = fl_now();
	size_t due;

	qsort(changes.at, changes.count, sizeof(*changes.at), by_time);
	due = UP_TO(changes, time, now);
	for (size_t i = 0; i < due; i++)
		history_change(&changes.at[i], drained);
	changes.count -= due;
	memmove(changes.at, changes.at + due, changes.count * sizeof(*changes.at));
}

static void judge_waits(uint64_t now)
{
	size_t due = UP_TO(entries, stretch.until, now);

	for (size_t i = 0; i < due; i++) {
		struct stretch wait = entries.at[i].stretch;
		uint64_t died = thread_of(wait.tid)->died;

		if (died > wait.since)
			lower(&wait.until, died);
		episodes_consider(&wait);
	}
	entries.count -= due;
	memmove(entries.at, entries.at + due, entries.count * sizeof(*entries.at));
}

/* A raised holder can keep a thread from its CPU that has made no lock call at all. */
static void judge_readiness(struct thread *thread)
{
	struct stretch ready = { .kind = NO_LOCK, .tid = thread->tid };

	for (size_t i = UP_TO(thread->states, since, thread->examined); i < thread->states.count; i++) {
		const struct state *state = &thread->states.at[i];

		if (state->activity == READY) {
			ready.since = ready.since ?: state->since;
			continue;
		}
		ready.until = thread->examined = state->since;
		if (ready.since && state->own && ready.until - ready.since >= JOURNAL_BRIEF_NS &&
		    !wait_at(thread, ready.since, &(uint64_t){ NEVER }))
			episodes_consider(&ready);
		ready.since = 0;
	}
}

static void read_all(bool last)
{
	uint64_t now = fl_now();

	history.open_holds.count = 0;
	for (int i = 0; i < JOURNAL_DESKS; i++)
		if (RTF_READ(journal->desks[i].tid))
			read_desk(&journal->desks[i], now, last);
	read_entries();
	history.first_lost = RTF_READ(journal->first_lost) ?: NEVER;
	history.last_lost = RTF_READ(journal->last_lost);
	if (source)
		source->drain(&changes);
	file_entries();
	file_changes(now);
	judge_waits(now);
	for (size_t i = 0; (protocol.inherits || protocol.raises) && i < history.threads.count; i++)
		if (history.threads.at[i]->of_program && history.threads.at[i]->tid != getpid())
			judge_readiness(history.threads.at[i]);
	history_trim(now);
}

void diagnosis_look(void)
{
	if (RTF_READ(journal->written) - journal->read < JOURNAL_ENTRIES / 3 &&
	    !(source && source->is_filling()))
		return;
	read_all(false);
	readings++;
}

void diagnosis_stop(void)
{
	read_all(true);
	if (source)
		source->close();
}

static void record_name(const char *of, uint64_t number, const char *name, uint64_t start)
{
	struct fl_header header;

	fl_header_begin(&header, "name");
	fl_header_text(&header, "of", of);
	fl_header_number(&header, "number", number);
	fl_header_text(&header, "name", name);
	fl_header_number(&header, "start", start);
	fl_record_header(&header, NULL, 0);
}

static void record_places(void)
{
	LIST(int64_t) cells = { 0 };

	for (int number = 1; number < JOURNAL_MODULES; number++)
		if (journal->modules[number].hash)
			record_name("module", number, journal->modules[number].path, 0);
	for (int number = 1; number < JOURNAL_PLACES; number++) {
		const struct place *place = &journal->places[number];

		for (int frame = 0; frame < place->depth && frame < PLACE_FRAMES; frame++) {
			*APPEND(cells) = number;
			*APPEND(cells) = place->modules[frame];
			*APPEND(cells) = place->offsets[frame];
		}
	}
	fl_record_rows("", "frames", "place,module,offset", cells.at, cells.count / 3);
}

void diagnosis_record(const char *program)
{
	int64_t watch[] = {
		history.sight, started, episodes_alarm, readings, journal->lost,
		journal->longest_lost_wait, history.blind.count,
	};

	fl_record_rows("", "watch", "sight,started,alarm,readings,lost,longest_lost,overruns", watch, 1);
	record_name("obstacle", 0, why_less, 0);
	record_places();
	episodes_record(program);
	EACH(thread, history.threads)
		if (episodes_mention((*thread)->tid))
			record_name("thread", (*thread)->tid, (*thread)->name, (*thread)->start);
}
