/* SPDX-License-Identifier: MIT */
/* What the library's own files share, beyond what every variant is offered. */
#ifndef RTFUTEX_PRIVATE_H
#define RTFUTEX_PRIVATE_H

#include <rtfutex/variant.h>

#pragma GCC visibility push(hidden)

/* dispatch.c. The calling thread must have opened a mutex of @variant. */
void rtf_choose_entries(unsigned int variant);
void rtf_forget_entries(void);

/* domain.c */
int rtf_domain_has(unsigned int family);
uint32_t rtf_domain_id(void);
int rtf_map_page(unsigned int family, void **page);

/* Gives the result of @call, whose deadline is on @clock, or EINVAL. */
#define RTF_ON_CLOCK(clock, call) ({ \
	int result_ = EINVAL; \
	\
	rtf_realtime = (clock) == CLOCK_REALTIME; \
	if (rtf_realtime || (clock) == CLOCK_MONOTONIC) \
		result_ = (call); \
	rtf_realtime = false; \
	result_; \
})

#pragma GCC visibility pop

#endif /* RTFUTEX_PRIVATE_H */
