// SPDX-License-Identifier: MIT
/* The example message queue. */

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "librtfutex/examples/message_queue.h"
#include "tests/check.h"

#define CAPACITY	50
#define SENDERS		3
#define MESSAGES	150

CHECK(uprio_messages_leave_by_priority_then_age, .variants = "monitor")
{
	struct msgq *queue = fl_alloc(1, msgq_size(CAPACITY));
	struct msgq_message last = { UINT32_MAX, 0 }, next;
	const struct timespec past = { 0 };

	FL_MUST(msgq_init(queue, CAPACITY, 0));
	for (uint32_t i = 0; i < CAPACITY; i++)
		EXPECT_ERROR(0, msgq_send(queue, (struct msgq_message){ i * 5 % 7, i }, &past));
	EXPECT_ERROR(ETIMEDOUT, msgq_send(queue, last, &past));

	for (int i = 0; i < CAPACITY; i++, last = next) {
		EXPECT_ERROR(0, msgq_receive(queue, &next, &past));
		EXPECT(next.prio == next.data * 5 % 7, "a message was garbled");
		EXPECT(next.prio < last.prio || (next.prio == last.prio && next.data > last.data),
		       "message %d came out of order", i);
	}
	EXPECT_ERROR(ETIMEDOUT, msgq_receive(queue, &next, &past));
	EXPECT(rtf_thread_counts()->waits == 2 && rtf_thread_counts()->calls - 2 ==
	       rtf_thread_counts()->deferred, "calls that did not wait entered the kernel");
}

static _Noreturn void send_all(struct msgq *inherited, uint32_t sender)
{
	/* A second mapping of the same page, in place of the one that the receiver uses. */
	struct msgq *queue = mremap(inherited, 0, getpagesize(), MREMAP_MAYMOVE);

	FL_MUST(queue == MAP_FAILED || munmap(inherited, getpagesize()) ? errno : 0);
	fl_become(10 + 10 * sender, sender % fl_cpus());
	for (uint64_t i = 0; i < MESSAGES; i++)
		EXPECT_ERROR(0, msgq_send(queue, (struct msgq_message){ sender, i }, NULL));
	_exit(0);
}

CHECK(uprio_messages_cross_processes_at_any_address, .variants = "monitor")
{
	struct msgq *queue = fl_alloc_shared(getpagesize());
	uint64_t received[SENDERS] = { 0 };
	struct msgq_message message;
	int fd;

	FL_MUST(msgq_init(queue, 2, RTF_SHARED) ?: rtf_domain_fd(&fd));
	for (uint32_t sender = 0; sender < SENDERS; sender++)
		if (!check_fork())
			send_all(queue, sender);

	fl_become(15, 0);
	for (int i = 0; i < SENDERS * MESSAGES; i++) {
		const struct timespec give_up = fl_timespec(fl_now() + check_timeout());

		EXPECT_ERROR(0, msgq_receive(queue, &message, &give_up));
		EXPECT(message.prio < SENDERS && message.data == received[message.prio]++,
		       "a message was lost or repeated");
	}
	while (wait(NULL) > 0)
		;
}
