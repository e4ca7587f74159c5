// SPDX-License-Identifier: MIT

#include "episodes.h"

#include <string.h>

#include "bench/trace.h"
#include "explain.h"
#include "signals.h"

#define MOST_EPISODES	128
#define MOST_ALIKE	3
#define MOST_SPANS	400
#define MOST_LINKS	64
#define MOST_RUNNERS	64
#define GROUPS		4096

/* Rows of int64_t, as futexlab/experiments/programs/decoding.py reads them. */
#define GROUP_COLUMNS "kind,place,priority,waits,inverted,longest,inversion,boost,doubt"
struct group {
	int64_t kind, place, priority, waits, inverted, longest, inversion, boost, doubt;
};

#define EPISODE_COLUMNS "tid,priority,kind,place,since,until,unmet,for_signal,doubt,delay," \
	"culprit,weight,work,inversion,urgent,sleep,boost,latency,unseen"
struct summary {
	int64_t tid, priority, kind, place, since, until, unmet, for_signal, doubt;
	/* The part that makes it worth telling, even without inversion. */
	int64_t delay;
	/* The place of the hold behind its worst piece, and how bad that was. */
	int64_t culprit, weight;
	int64_t split[CAUSES];
};

#define SPAN_COLUMNS "episode,since,until,cause,last,activity,runner,cpu"
struct span {
	int64_t episode, since, until, cause, last, activity, runner, cpu;
};

#define LINK_COLUMNS "episode,depth,waiter,wait_kind,wait_place,holder,priority,kind,place,ns,inversion"
struct link_row {
	int64_t episode, depth, waiter, wait_kind, wait_place, holder, priority, kind, place;
	int64_t ns, inversion;
};

#define RUNNER_COLUMNS "episode,cause,tid,priority,place,instead_of,ns"
struct runner {
	int64_t episode, cause, tid, priority, place, instead_of, ns;
};

struct episode {
	struct summary summary;
	LIST(struct span) spans;
	LIST(struct link_row) links;
	LIST(struct runner) runners;
};

uint64_t episodes_alarm;
/* The first takes the waits of all those that find no room. */
static struct group groups[GROUPS] = { { .kind = MUTEX } };
static struct episode kept[MOST_EPISODES];
static size_t kept_count;
static struct fl_worst worst_waits, worst_inversions;

static int own_priority(int32_t tid, uint64_t time)
{
	return state_at(thread_of(tid), time, &(uint64_t){ NEVER }).own;
}

/* To wait for a more urgent thread's signal is to be idle. */
static bool delays(const struct summary *summary, const struct piece *piece)
{
	const struct stretch *awaited = piece->depth ? piece->chain[0].hold : NULL;

	if (summary->kind == NO_LOCK)
		return piece->cause == BOOST;
	if (!summary->for_signal || piece->cause == BOOST || (awaited && awaited->kind != SIGNAL))
		return true;
	return awaited && own_priority(awaited->tid, piece->since) < summary->priority;
}

static void blame(struct summary *summary, const struct piece *piece)
{
	const struct stretch *hold = piece->depth ? piece->chain[piece->depth - 1].hold : piece->raising;
	int64_t weight = (int64_t)(piece->cause == INVERSION) << 62 | (piece->until - piece->since);

	if (hold && weight > summary->weight) {
		summary->culprit = hold->place;
		summary->weight = weight;
	}
}

static void add_up(const struct piece *piece, void *context)
{
	struct summary *summary = context;

	summary->split[piece->cause] += piece->until - piece->since;
	summary->doubt += piece->doubtful ? piece->until - piece->since : 0;
	blame(summary, piece);
	summary->delay += delays(summary, piece) ? piece->until - piece->since : 0;
}

/* The row that is like @row up to @key_end. If there is none, it may replace the least. */
#define ROW_LIKE(list, row, key_end, most) ({ \
	__typeof__(row) *found_ = NULL, *least_ = (list).at; \
	\
	EACH(other_, list) { \
		if (!memcmp(other_, &(row), offsetof(__typeof__(row), key_end))) \
			found_ = other_; \
		least_ = other_->ns < least_->ns ? other_ : least_; \
	} \
	if (!found_) { \
		found_ = (list).count < (most) ? APPEND(list) : least_; \
		*found_ = (row); \
	} \
	found_; \
})

static void add_span(struct episode *episode, const struct piece *piece)
{
	struct span span = {
		0, piece->since, piece->until, piece->cause, piece->last->tid, piece->state.activity,
		piece->runner ? piece->runner->tid : 0, piece->state.cpu,
	};
	struct span *shortest = episode->spans.at;

	EACH(other, episode->spans) {
		bool alike = !memcmp(&other->cause, &span.cause, sizeof(span) - offsetof(struct span, cause));

		if (alike && (other->until == span.since || other->since == span.until)) {
			*(other->until == span.since ? &other->until : &other->since) =
				other->until == span.since ? span.until : span.since;
			return;
		}
		if (other->until - other->since < shortest->until - shortest->since)
			shortest = other;
	}
	if (episode->spans.count < MOST_SPANS)
		*APPEND(episode->spans) = span;
	else if (span.until - span.since > shortest->until - shortest->since)
		*shortest = span;
}

static void add_detail(const struct piece *piece, void *context)
{
	struct episode *episode = context;
	int64_t ns = piece->until - piece->since;

	add_span(episode, piece);
	for (int depth = 0; depth < piece->depth; depth++) {
		const struct stretch *wait = piece->chain[depth].wait, *hold = piece->chain[depth].hold;
		struct link_row row = {
			0, depth, wait->tid, wait->kind, wait->place, hold->tid,
			own_priority(hold->tid, piece->since), hold->kind, hold->place, 0, 0,
		};
		struct link_row *link = ROW_LIKE(episode->links, row, ns, MOST_LINKS);

		link->ns += ns;
		link->inversion += piece->cause == INVERSION ? ns : 0;
	}
	if (piece->runner) {
		struct runner row = {
			0, piece->cause, piece->runner->tid, piece->runner_priority,
			piece->raising ? piece->raising->place : 0, piece->last->tid, 0,
		};

		ROW_LIKE(episode->runners, row, ns, MOST_RUNNERS)->ns += ns;
	}
}

/* futexlab/results/diagnoses.py sorts them likewise. */
static uint64_t rank_of(const struct summary *summary)
{
	uint64_t inversion = summary->split[INVERSION];

	if (inversion >= episodes_alarm)
		return 3ULL << 60 | inversion;
	if (inversion + summary->doubt >= episodes_alarm)
		return 2ULL << 60 | (inversion + summary->doubt);
	return summary->delay;
}

static bool are_alike(const struct summary *a, const struct summary *b)
{
	return a->kind == b->kind && a->place == b->place && a->priority == b->priority &&
	       a->culprit == b->culprit && (a->kind != NO_LOCK || a->tid == b->tid);
}

/* The episode whose place @summary deserves, or NULL. */
static struct episode *room_for(const struct summary *summary)
{
	struct episode *least = NULL, *least_alike = NULL;
	int alike = 0;

	for (struct episode *other = kept; other < kept + kept_count; other++) {
		uint64_t rank = rank_of(&other->summary);

		if (!least || rank < rank_of(&least->summary))
			least = other;
		if (are_alike(&other->summary, summary) &&
		    (!alike++ || rank < rank_of(&least_alike->summary)))
			least_alike = other;
	}
	if (alike == MOST_ALIKE)
		least = least_alike;
	else if (kept_count < MOST_EPISODES)
		return &kept[kept_count++];
	return rank_of(summary) > rank_of(&least->summary) ? least : NULL;
}

static struct group *group_of(const struct summary *summary)
{
	uint32_t hash = summary->place * 31 + summary->priority * 8 + summary->kind;

	for (int tries = 0; tries < 64; tries++) {
		struct group *group = &groups[1 + (hash + tries) % (GROUPS - 1)];

		if (!group->waits)
			*group = (struct group){ .kind = summary->kind, summary->place, summary->priority };
		if (group->kind == summary->kind && group->place == summary->place &&
		    group->priority == summary->priority)
			return group;
	}
	return groups;
}

static void raise_to(int64_t *maximum, int64_t value)
{
	if (value > *maximum)
		*maximum = value;
}

static void count(const struct summary *summary)
{
	struct group *group = group_of(summary);
	struct fl_window window = { summary->since, summary->until };
	int64_t inversion = summary->split[INVERSION], length = summary->until - summary->since;

	group->waits++;
	group->inverted += inversion >= (int64_t)episodes_alarm;
	raise_to(&group->inversion, inversion);
	raise_to(&group->boost, summary->split[BOOST]);
	raise_to(&group->doubt, summary->doubt ? inversion + summary->doubt : 0);
	if (inversion >= (int64_t)episodes_alarm)
		fl_worst_keep(&worst_inversions, inversion / FL_US, window, summary->tid);
	if (summary->kind == NO_LOCK || summary->for_signal)
		return;
	raise_to(&group->longest, length);
	fl_worst_keep(&worst_waits, length / FL_US, window, summary->tid);
}

void episodes_consider(const struct stretch *stretch)
{
	/* At its end, since a wait may begin with the news of the thread's priority. */
	int priority = own_priority(stretch->tid, stretch->until);
	struct summary summary = {
		.tid = stretch->tid, priority, stretch->kind, stretch->place, stretch->since,
		stretch->until, stretch->unmet, awaits_signal(stretch),
	};
	struct episode *episode;

	explain(stretch, priority, add_up, &summary);
	if (stretch->kind == NO_LOCK) {
		if (summary.split[BOOST] < JOURNAL_BRIEF_NS)
			return;
		summary.doubt = 0;
	}
	count(&summary);
	episode = rank_of(&summary) >= JOURNAL_BRIEF_NS ? room_for(&summary) : NULL;
	if (!episode)
		return;
	episode->summary = summary;
	episode->spans.count = episode->links.count = episode->runners.count = 0;
	explain(stretch, priority, add_detail, episode);
}

#define RECORD_ROWS(table, columns, list, number) do { \
	EACH(row_, list) \
		row_->episode = (number); \
	fl_record_rows("", table, columns, (int64_t *)(list).at, (list).count); \
} while (0)

void episodes_record(const char *program)
{
	for (size_t i = 0; i < kept_count; i++) {
		fl_record_rows("", "episodes", EPISODE_COLUMNS, (int64_t *)&kept[i].summary, 1);
		RECORD_ROWS("spans", SPAN_COLUMNS, kept[i].spans, i);
		RECORD_ROWS("links", LINK_COLUMNS, kept[i].links, i);
		RECORD_ROWS("runners", RUNNER_COLUMNS, kept[i].runners, i);
	}
	for (size_t i = 0; i < GROUPS; i++)
		if (groups[i].waits)
			fl_record_rows("", "groups", GROUP_COLUMNS, (int64_t *)&groups[i], 1);
	if (fl_traced) {
		fl_worst_record(&worst_waits, &(struct fl_series){ program, "wait", .unit = "us" });
		fl_worst_record(&worst_inversions,
				&(struct fl_series){ program, "inversion", .unit = "us" });
	}
}

bool episodes_mention(int32_t tid)
{
	for (struct episode *episode = kept; episode < kept + kept_count; episode++) {
		if (episode->summary.tid == tid)
			return true;
		EACH(link, episode->links)
			if (link->holder == tid || link->waiter == tid)
				return true;
		EACH(runner, episode->runners)
			if (runner->tid == tid || runner->instead_of == tid)
				return true;
		EACH(span, episode->spans)
			if (span->last == tid || span->runner == tid)
				return true;
	}
	return false;
}
