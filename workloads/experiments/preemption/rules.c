// SPDX-License-Identifier: MIT
/* Judging a trial by its events. */

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "preemption.h"

#define NEVER MAX_EVENTS

const char *const rule_names[RULES] = {
	[EXCLUSION] = "exclusion", [ORDER] = "order", [BOUND] = "bound",
	[BASE_PRIORITY] = "base priority", [PROGRESS] = "progress", [LIFETIME] = "lifetime",
};

static unsigned int when(const struct trial *trial, enum role role, enum step step)
{
	for (unsigned int i = 0; i < trial->nr_events; i++)
		if (trial->events[i].role == role && trial->events[i].step == step)
			return i;
	return NEVER;
}

static bool plays(const struct trial *trial, enum role role)
{
	return preemptors_of(trial->scene) & BIT(role);
}

/* Under PCP the ceiling makes two locks exclude each other too. */
static bool sections_overlap(const struct trial *trial, unsigned int traits)
{
	int inside = 0;

	if (trial->scene->other_lock && !(traits & RTF_ONE_CPU))
		return false;
	for (unsigned int i = 0; i < trial->nr_events && inside < 2; i++)
		inside += (trial->events[i].step == ENTERS) - (trial->events[i].step == LEAVES);
	return inside > 1;
}

static bool waits_at_resumption(const struct trial *trial, enum role role)
{
	const unsigned int resumes = when(trial, VICTIM, RESUMES);

	return when(trial, role, STARTS) < resumes && resumes < when(trial, role, ENTERS);
}

/* The less urgent of the two competitors asks first. */
static void judge_queue(const struct trial *trial, unsigned int traits, struct verdict *verdict)
{
	const bool remote = is_remote(trial->scene->woken);
	const enum role lesser = remote ? REMOTE_LESSER : LESSER;
	const enum role greater = remote ? REMOTE_COMPETITOR : COMPETITOR;
	const bool by_arrival = when(trial, lesser, ENTERS) < when(trial, greater, ENTERS);

	verdict->queued = waits_at_resumption(trial, lesser) && waits_at_resumption(trial, greater);
	if (verdict->queued && traits & (by_arrival ? RTF_PRIO_ORDER : RTF_FIFO_ORDER))
		verdict->broken |= BIT(ORDER);
}

/* Once the victim's unlock has returned, it has kept nobody more urgent waiting. */
static void judge_preemptor(const struct trial *trial, enum role role, struct verdict *verdict)
{
	const unsigned int victim_ends = when(trial, VICTIM, ENDS);
	const unsigned int served = when(trial, role, roles[role].locks ? ENTERS : STARTS);

	if (trial->scene->woken & BIT(role) && served < when(trial, VICTIM, RESUMES))
		verdict->at_once = true;
	if (is_remote(BIT(role)))
		return;
	if (role == PEER) {
		if (when(trial, PEER, STARTS) < victim_ends)
			verdict->broken |= BIT(ORDER);
		return;
	}

	if (victim_ends < served)
		verdict->broken |= BIT(roles[role].locks ? BOUND : BASE_PRIORITY);
	else if (!trial->scene->sleeps && victim_ends < when(trial, role, ENDS))
		verdict->broken |= BIT(BASE_PRIORITY);
	if (served != NEVER)
		verdict->wait = MAX(verdict->wait,
				    (trial->events[served].ns - trial->due) >> instruction_shift());
}

struct verdict judge(const struct trial *trial, unsigned int traits)
{
	struct verdict verdict = { 0 };

	if (trial->stuck || trial->error)
		verdict.broken |= BIT(PROGRESS);
	if (trial->touched)
		verdict.broken |= BIT(LIFETIME);
	if (sections_overlap(trial, traits))
		verdict.broken |= BIT(EXCLUSION);
	if (trial->witness_late || trial->raised)
		verdict.broken |= BIT(BASE_PRIORITY);

	for (enum role role = 0; role < ROLES; role++)
		if (plays(trial, role))
			judge_preemptor(trial, role, &verdict);
	judge_queue(trial, traits, &verdict);

	verdict.inverted = plays(trial, COMPETITOR) &&
			   when(trial, BYSTANDER, ENDS) < when(trial, COMPETITOR, ENTERS);
	if (verdict.inverted && traits & RTF_BOUNDED)
		verdict.broken |= BIT(BOUND);
	return verdict;
}

void describe(const struct trial *trial, char *text, size_t size)
{
	static const char *const steps[] = {
		[STARTS] = "starts", [ENTERS] = "enters", [LEAVES] = "leaves", [ENDS] = "ends",
		[RESUMES] = "resumes",
	};
	FILE *file = fmemopen(text, size, "w");

	*text = '\0';
	if (!file)
		return;
	for (unsigned int i = 0; i < trial->nr_events; i++)
		fprintf(file, " %s:%s", roles[trial->events[i].role].name,
			steps[trial->events[i].step]);
	if (trial->error)
		fprintf(file, "; a call gave \"%s\"", strerror(trial->error));
	if (trial->stuck)
		fputs("; a thread never finished", file);
	if (trial->touched)
		fputs("; the victim touched the lock after it was freed", file);
	if (trial->witness_late)
		fputs("; the victim kept the witness waiting", file);
	for (enum role role = 0; role < ROLES; role++)
		if (trial->raised & BIT(role))
			fprintf(file, "; %s rests above its base priority", roles[role].name);
	fclose(file);
}
