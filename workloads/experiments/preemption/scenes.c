// SPDX-License-Identifier: MIT
/* The threads, and which of them an interrupt sets going. */

#include "preemption.h"

const struct thread_kind roles[ROLES] = {
	[VICTIM]		= { "victim", 10, 0, .locks = true },
	[PEER]			= { "peer", 10, 0 },
	[WITNESS]		= { "witness", 11, 0 },
	[BYSTANDER]		= { "bystander", 20, 0 },
	[URGENT_BYSTANDER]	= { "urgent", CEILING + 10, 0 },
	[LESSER]		= { "lesser", 25, 0, .locks = true },
	[COMPETITOR]		= { "competitor", CEILING, 0, .locks = true },
	[REMOTE_LESSER]		= { "remote-lesser", 25, 1, .locks = true },
	[REMOTE_COMPETITOR]	= { "remote-competitor", CEILING, 1, .locks = true },
};

const struct scene empty_scene = { .name = "empty" };

const struct scene scenes[] = {
	{ "competitor", .woken = BIT(COMPETITOR), .frees = true },
	{ "bystander", .woken = BIT(BYSTANDER) },
	{ "inversion", .woken = BIT(BYSTANDER), .by_bystander = BIT(COMPETITOR) },
	{ "sleeper", .woken = BIT(COMPETITOR), .sleeps = true },
	{ "other-lock", .woken = BIT(COMPETITOR), .sleeps = true, .other_lock = true },
	{ "all", .woken = BIT(URGENT_BYSTANDER) | BIT(COMPETITOR) | BIT(BYSTANDER) | BIT(PEER) },
	{ "queue", .woken = BIT(LESSER), .by_victim = BIT(COMPETITOR) },
	{ "remote-queue", .woken = BIT(REMOTE_LESSER), .by_victim = BIT(REMOTE_COMPETITOR) },
};

const size_t nr_scenes = ARRAY_SIZE(scenes);

unsigned int preemptors_of(const struct scene *scene)
{
	return scene->woken | scene->by_bystander | scene->by_victim;
}

bool is_remote(unsigned int set)
{
	for (enum role role = 0; role < ROLES; role++)
		if (set & BIT(role) && roles[role].cpu != roles[VICTIM].cpu)
			return true;
	return false;
}
