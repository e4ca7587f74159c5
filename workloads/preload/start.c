// SPDX-License-Identifier: MIT
/* Taking up the settings. */

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload.h"

struct session *session;
struct settings settings;
unsigned int variant_traits;

static uint32_t number_from(const char *name, unsigned long most)
{
	const char *text = getenv(name);
	unsigned long value;
	char *end;

	if (!text)
		return 0;
	value = strtoul(text, &end, 10);
	if (*end || value > most)
		fail("%s is '%s', which is not a number from 0 to %lu", name, text, most);
	return value;
}

static struct session *own_session(void)
{
	const char *name = getenv("RTFUTEX_VARIANT");
	struct session *made;
	int fd;

	if (!name)
		fail("set RTFUTEX_VARIANT to the name of a variant");
	settings.variant = rtf_variant_by_name(name);
	if (!settings.variant)
		fail("RTFUTEX_VARIANT is '%s', which is not a variant", name);
	settings.priority = number_from("RTFUTEX_PRIORITY", RTFUTEX_PRIO_APP_MAX);
	settings.ceiling = number_from("RTFUTEX_CEILING", RTFUTEX_PRIO_APP_MAX);
	settings.ignore_protocols = number_from("RTFUTEX_IGNORE_PROTOCOLS", 1);

	made = session_create(&settings, &fd);
	if (!made)
		fail("there is no memory for shared objects: %m");
	close(fd);
	return made;
}

/* Opening the device again would make another domain, and exec() has closed the descriptor. */
static void join_domain(void)
{
	int launcher = syscall(SYS_pidfd_open, session->launcher, 0);
	int fd = launcher < 0 ? -1 : syscall(SYS_pidfd_getfd, launcher, session->domain_fd, 0);
	int err = fd < 0 ? errno : rtf_domain_join(fd);

	if (err)
		fail("it cannot join the domain of fl-run: %s", strerror(err));
	close(fd);
	close(launcher);
}

static void start_once(void)
{
	const char *path = getenv(SESSION_ENV);
	int err;

	find_glibc();
	session = path ? session_attach(path) : own_session();
	if (!session)
		fail("cannot open the session %s: %m", path);
	settings = session->settings;
	variant_traits = rtf_variant_traits(settings.variant);
	shadows_start();
	if (session->domain_fd >= 0)
		join_domain();

	err = rtf_variant_available(settings.variant);
	if (err == ENOTSUP)
		refuse("the running kernel lacks it");
	if (err)
		fail("cannot open /dev/rtfutex: %s", strerror(err));
	place_first_thread();
	if (INSPECTING) {
		places_note_stack(true);
		journal_start();
	}
	err = variant_has(RTF_STOCK) ? rtf_learn_tid() : rtf_thread_register();
	if (err)
		refuse_error("register a thread", err);
	fork_start();
	__atomic_fetch_add(&session->processes, 1, __ATOMIC_RELAXED);
}

/* There is one thread until this has run, since pthread_create() calls it too. */
void start(void)
{
	int saved;

	if (session)
		return;
	saved = errno;
	start_once();
	errno = saved;
}

/* Before librtfutex's constructor, whose pthread_atfork() would re-enter it through start(). */
__attribute__((constructor(101))) static void start_at_load(void)
{
	start();
}

const char *pthread_variant_np(void)
{
	start();
	return rtf_variant_name(settings.variant);
}
