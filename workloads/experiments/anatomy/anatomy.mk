# SPDX-License-Identifier: MIT
#
# Linked as fl-fast-path is, and with its locks. It keeps its symbols for the report.

ANATOMY_SOURCES := $(sort $(wildcard experiments/anatomy/*.c)) \
	$(addprefix experiments/fast-path/,relay.c variants.c)

$(O)/bin/fl-anatomy: $(ANATOMY_SOURCES:%.c=$(O)/pic/%.o) $(O)/obj/libbench.a $(O)/bin/$(SONAME)
	$(CC) -no-pie -pthread -Wl,-z,now,-rpath,'$$ORIGIN' $(LDFLAGS) $^ -o $@
