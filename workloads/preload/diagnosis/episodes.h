/* SPDX-License-Identifier: MIT */
/* Counting all waits by their place, and keeping the worst in detail. */
#ifndef PRELOAD_EPISODES_H
#define PRELOAD_EPISODES_H

#include "history.h"

/* From this many ns on, an inversion or a doubt outranks a wait of any length. */
extern uint64_t episodes_alarm;

/* A wait, or with NO_LOCK a time in which its thread was ready to run. */
void episodes_consider(const struct stretch *stretch);
void episodes_record(const char *program);
bool episodes_mention(int32_t tid);

#endif /* PRELOAD_EPISODES_H */
