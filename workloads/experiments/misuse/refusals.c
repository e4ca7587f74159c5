// SPDX-License-Identifier: MIT
/* Calls that are wrong beyond doubt. Each must fail, and say why. */

#include <string.h>
#include <unistd.h>

#include "misuse.h"

#define REFUSED(expected, call) refused((expected), (call), #call, detail)
#define ANY_ERROR 0

static unsigned int refusals;

static void refused(int expected, long result, const char *call, unsigned int detail)
{
	if (result >= 0 || (expected && result != -expected))
		fl_fail("%s, for %u, gave %ld and not \"%s\"", call, detail, result,
			expected ? strerror(expected) : "an error");
	refusals++;
}

static uintptr_t inaccessible_page(void)
{
	return (uintptr_t)mmap(NULL, getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* Commands name their object by address or by number. Here both are wrong. */
static void refuse_command(int cmd)
{
	static uint64_t word;
	const uintptr_t addresses[] = { 0, (uintptr_t)&word + 1, inaccessible_page(), -4096UL };
	const uint32_t numbers[] = { 0, 1, 31, 256, 1024, INT32_MAX, UINT32_MAX };
	unsigned int detail = cmd;

	for (size_t a = 0; a < sizeof(addresses) / sizeof(*addresses); a++) {
		for (size_t n = 0; n < sizeof(numbers) / sizeof(*numbers); n++) {
			uintptr_t address = addresses[a];

			REFUSED(ANY_ERROR, command(cmd, address, numbers[n], 0, address, 0));
			/* As with Linux's own, nobody waits on a private address that is unmapped. */
			if (cmd < RTFUTEX_FUQUEUE_WAKE || cmd == RTFUTEX_PICV_WAIT || a % 2)
				REFUSED(ANY_ERROR, command(cmd | FUTEX_PRIVATE_FLAG, address,
							   numbers[n], 0, address, 0));
		}
	}
}

static void refuse_unregistered(void)
{
	const deadline_t too_many_ns = { .tv_nsec = FL_S }, negative = { .tv_sec = -1 };

	for (int cmd = RTFUTEX_FIRST_CMD; cmd <= LAST_CMD; cmd++) {
		long result = command(cmd, 0, 0, 0, 0, 0);
		unsigned int detail = cmd;

		REFUSED(result == -ENOSYS ? ENOSYS : ENXIO, result);
		if (!takes_deadline(cmd))
			continue;
		REFUSED(EINVAL, command(cmd, 0, 0, (uintptr_t)&too_many_ns, 0, 0));
		REFUSED(EINVAL, command(cmd, 0, 0, (uintptr_t)&negative, 0, 0));
	}
}

/* Only its author knows which arguments a family from a user's folder must refuse. */
static bool is_users(int fd, unsigned int family)
{
	return family >= RTFUTEX_FAMILIES && has_family(fd, family);
}

static bool takes_no_argument(unsigned long request)
{
	return _IOC_NR(request) <= _IOC_NR(RTFUTEX_IOC_RENEW) ||
	       request == RTFUTEX_UPRIO_IOC_MUTEX_CREATE;
}

static void refuse_ioctls(int fd)
{
	static const uint32_t nonsense[4] = { UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX };
	const uintptr_t args[] = { 0, 31, 1024, (uintptr_t)nonsense, inaccessible_page(), -1UL };

	for (unsigned int detail = 0; detail < 256; detail++) {
		if (is_users(fd, detail / 16))
			continue;
		REFUSED(ENOTTY, control(fd, _IOR(RTFUTEX_IOC_TYPE, detail, char[77]), 0));
		if (takes_no_argument(request_of(detail)))
			continue;
		for (size_t i = 0; i < sizeof(args) / sizeof(*args); i++)
			REFUSED(ANY_ERROR, control(fd, request_of(detail), args[i]));
	}
}

static long try_map(int fd, size_t size, int flags, off_t offset)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset) == MAP_FAILED ? -errno : 0;
}

static void refuse_mappings(int fd)
{
	const size_t page = getpagesize();

	for (unsigned int detail = 0; detail <= RTFUTEX_FAMILIES; detail++) {
		off_t offset = RTFUTEX_MMAP_OFFSET(detail);
		size_t size = mapping_size(detail);

		if (is_users(fd, detail))
			continue;
		REFUSED(ANY_ERROR, try_map(fd, size, MAP_PRIVATE, offset));
		REFUSED(ANY_ERROR, try_map(fd, size + page, MAP_SHARED, offset));
		REFUSED(ANY_ERROR, try_map(fd, size, MAP_SHARED, offset + page));
	}
}

void wrong_arguments(void)
{
	unsigned int detail = 0;
	int fd, other;

	become_nobody(0);
	fd = open_domain();
	other = open_domain();
	refuse_unregistered();
	refuse_ioctls(fd);
	refuse_mappings(fd);
	REFUSED(ENXIO, control(fd, RTFUTEX_IOC_UNREGISTER, 0));
	REFUSED(ENXIO, control(fd, RTFUTEX_IOC_RENEW, 0));

	if (control(fd, RTFUTEX_IOC_REGISTER, 0) <= 0)
		fl_fail("an unprivileged thread cannot register");
	REFUSED(EBUSY, control(fd, RTFUTEX_IOC_REGISTER, 0));
	REFUSED(EBUSY, control(other, RTFUTEX_IOC_REGISTER, 0));
	REFUSED(ENXIO, control(other, RTFUTEX_IOC_UNREGISTER, 0));
	REFUSED(ENXIO, try_map(other, getpagesize(), MAP_SHARED, 0));
	for (int cmd = RTFUTEX_PREEMPT + 1; cmd < RTFUTEX_OWN_COMMAND(RTFUTEX_FAMILIES); cmd++)
		refuse_command(cmd);
	for (int family = RTFUTEX_FAMILIES; family < RTFUTEX_MAX_FAMILIES; family++)
		if (!is_users(fd, family))
			refuse_command(RTFUTEX_OWN_COMMAND(family));
	refuse_ioctls(fd);
	refuse_mappings(fd);
	fl_record_count("misuse", "wrong calls refused", refusals);
}

/* Right arguments, from a thread that may not have what they ask for. */
void missing_rights(void)
{
	const struct rtfutex_mp_create create = { RTFUTEX_MP_MPCP, RTFUTEX_MP_DU, 0 };
	struct rtfutex_fulock fulock = { .ceiling = ALLOWED_PRIO + 1 };
	const uint32_t protect = RTFUTEX_FULOCK_PP | RTFUTEX_FULOCK_KCO;
	const uintptr_t word = (uintptr_t)&fulock;
	unsigned int detail = ALLOWED_PRIO;
	int fd;

	become_nobody(ALLOWED_PRIO);
	fl_become(10, 1);
	fd = open_domain();
	control(fd, RTFUTEX_IOC_REGISTER, 0);

	REFUSED(has_family(fd, RTFUTEX_MP) ? EPERM : ENOTTY,
		control(fd, RTFUTEX_MP_IOC_OPEN,
			control(fd, RTFUTEX_MP_IOC_CREATE, (uintptr_t)&create)));
	REFUSED(has_family(fd, RTFUTEX_FUSYN) ? EPERM : ENOSYS,
		command(RTFUTEX_FULOCK_LOCK, word, protect, 0, 0, 0));
	REFUSED(EPERM, command(RTFUTEX_DETFUTEX_WAKE_ONE, word, 0, 0, 0, 0));
	REFUSED(EPERM, control(fd, RTFUTEX_DETFUTEX_IOC_BUCKET, word));
	REFUSED(has_family(fd, RTFUTEX_PICV) ? EPERM : ENOSYS,
		command(RTFUTEX_PICV_ADD_HELPER, word, getppid(), 0, 0, 0));
	fl_record_count("misuse", "wrong calls refused", refusals);
}
