// SPDX-License-Identifier: MIT
/* The table of variants. */

#include <string.h>

#include "private.h"

static const struct variant {
	const char *name;
	unsigned int traits;
	const struct rtf_mutex_ops *ops;
} variants[] = {
#define ENTRY(number, constant, prefix, name, traits) \
	[number] = { name, traits, &rtf_##prefix##_ops },
	RTF_VARIANTS(ENTRY)
};

#define NR_VARIANTS (sizeof(variants) / sizeof(variants[0]))

/* Entry 0 is blank, as are the numbers not in use. */
static const struct variant *find(unsigned int variant)
{
	return &variants[variant < NR_VARIANTS ? variant : 0];
}

enum rtf_variant rtf_variant_by_name(const char *name)
{
	for (unsigned int i = 0; i < NR_VARIANTS; i++)
		if (variants[i].name && !strcmp(variants[i].name, name))
			return i;
	return RTF_NO_VARIANT;
}

const char *rtf_variant_name(enum rtf_variant variant)
{
	return find(variant)->name;
}

unsigned int rtf_variant_traits(enum rtf_variant variant)
{
	return find(variant)->traits;
}

const struct rtf_mutex_ops *rtf_variant_ops(unsigned int variant)
{
	return find(variant)->ops;
}

int rtf_variant_available(enum rtf_variant variant)
{
	const struct variant *entry = find(variant);

	if (!entry->ops)
		return EINVAL;
	if (entry->traits & RTF_STOCK)
		return 0;
	return rtf_domain_has(entry->ops->family) ?:
	       entry->traits & RTF_NEEDS_UPRIO ? rtf_domain_has(RTFUTEX_UPRIO) : 0;
}
