/* SPDX-License-Identifier: MIT */

#include <unistd.h>

#if defined(__arm__)
#define RTF_RELAX "yield"
#elif defined(__i386__)
#define RTF_RELAX "pause"
#else
#define RTF_RELAX ""
#endif

RTF_INLINE long futex(void *uaddr, int op, uint32_t val, uintptr_t val2, void *uaddr2,
		      uint32_t val3)
{
	int saved = errno;
	long result = syscall(FUTEX_CALL, uaddr, op, val, val2, uaddr2, val3);

	if (result < 0) {
		result = -errno;
		errno = saved;
	}
	return result;
}
