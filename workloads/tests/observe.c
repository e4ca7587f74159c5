// SPDX-License-Identifier: MIT
/* Small helpers that many checks share. */

#include <string.h>
#include <unistd.h>

#include "bench/proc.h"
#include "tests/check.h"

#define NOBODY 65534

static const char *error_name(int err)
{
	return err ? strerror(err) : "success";
}

void check_error(int expected, int got, const char *call)
{
	EXPECT(got == expected, "%s gave \"%s\", not \"%s\"",
	       call, error_name(got), error_name(expected));
}

bool check_asleep(pid_t tid)
{
	return fl_asleep(tid);
}

int check_effective_prio(pid_t tid)
{
	return fl_effective_prio(tid);
}

void check_give_up_root(void)
{
	int fd;

	FL_MUST(rtf_domain_fd(&fd));
	if (setuid(NOBODY))
		check_skip("needs root, to give it up");
}

rtf_mutex_t *check_mutex(enum rtf_variant variant, uint32_t flags, int ceiling)
{
	const struct rtf_mutex_attr attr = {
		.variant = variant,
		.flags = flags,
		.ceiling = rtf_variant_traits(variant) & RTF_NEEDS_CEILING ? ceiling : 0,
	};
	rtf_mutex_t *mutex = fl_alloc_shared(sizeof(*mutex));

	FL_MUST(rtf_mutex_init(mutex, &attr));
	return mutex;
}
