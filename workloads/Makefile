# SPDX-License-Identifier: MIT
#
# make [O=DIR] [CROSS_COMPILE=PREFIX]   the programs in DIR/bin; the libraries in DIR/lib
#      [MCPU=NAME]                      for that ARM CPU's instruction set, such as its atomics
# make install [PREFIX=/usr/local]      librtfutex with its headers and pkg-config file
# make install-programs                 the programs
#
# variants/ exists only where futexlab has laid a user's folder over these sources.

O ?= ../build/workloads
PREFIX ?= /usr/local
ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
ifeq ($(origin AR),default)
AR := $(CROSS_COMPILE)ar
endif

# What programs measure with: "pmu" is the cycle counter, which on ARM needs our
# kernel's probe, and "clock" is CLOCK_MONOTONIC_RAW.
COUNTER ?= $(if $(CROSS_COMPILE),pmu,clock)

LIB_VERSION := 1.1.0
SONAME := librtfutex.so.1
UAPI := ../drivers/rtfutex/include/uapi
MACHINE := $(shell $(CC) -dumpmachine)

# By default GCC turns arm64 atomics into calls, which would end an inline fast path.
INLINE_FLAGS := $(if $(filter aarch64%,$(MACHINE)),-mno-outline-atomics)

# An ARMv7 board's programs are Thumb-2 code, whichever of that and A32 the compiler prefers.
CFLAGS ?= -O2 $(if $(CROSS_COMPILE),$(if $(filter arm%,$(MACHINE)),-mthumb))
ALL_CFLAGS := -std=gnu11 -D_GNU_SOURCE -pthread -Wall -Wextra -Werror -Wshadow \
	-Wmissing-prototypes -Ilibrtfutex/include -I$(UAPI) -I. $(INLINE_FLAGS) $(MCPU:%=-mcpu=%) \
	$(if $(filter pmu,$(COUNTER)),-DFL_COUNTER_PMU) $(CPPFLAGS) $(CFLAGS) $(OLD_TIME)

objects = $(patsubst %.c,$(O)/obj/%.o,$(sort $(wildcard $(1))))

LIB_SOURCES := $(sort $(wildcard librtfutex/src/*.c variants/*/*.c))
OWN_HEADERS := $(sort $(wildcard variants/*/*.h variants/*/kernel/*.h))
EXPERIMENTS := $(filter-out anatomy fast-path,$(sort $(basename $(notdir $(wildcard experiments/*)))))
PROGRAMS := $(addprefix $(O)/bin/fl-,check tracer run $(if $(wildcard runner/*.c),runner) $(EXPERIMENTS))
PRELOAD := librtfutex-preload.so
# What is not static. fl-run and fl-fast-path look for their libraries beside themselves.
DYNAMIC := $(addprefix $(O)/bin/,$(PRELOAD) $(SONAME) fl-anatomy fl-preload-pair fl-fast-path)
LIBRARIES := $(O)/lib/librtfutex.a $(O)/lib/$(SONAME) $(O)/lib/$(PRELOAD)

.PHONY: all programs library install install-programs FORCE
.DELETE_ON_ERROR:
.SECONDARY:
all: programs library
programs: $(PROGRAMS) $(DYNAMIC)
library: $(LIBRARIES)

# Stamps that change only with their text: new flags recompile, a removed source relinks.
$(O)/flags: TEXT = $(CC) $(shell $(CC) -dumpfullversion) $(ALL_CFLAGS) $(LDFLAGS) \
	$(wildcard librtfutex/include/rtfutex/own.h)
$(O)/sources: TEXT = $(sort $(wildcard */*.c */*/*.c */*/*/*.c))
$(O)/flags $(O)/sources: FORCE
	@mkdir -p $(@D)
	@echo '$(TEXT)' | cmp -s - $@ || echo '$(TEXT)' > $@

# The checks call the library as a program that links librtfutex.so does.
$(O)/obj/%.o: %.c $(O)/flags
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -fno-pie $(if $(filter tests/% variants/%,$<),,-DRTF_STATIC) -MMD -MP -c $< -o $@

$(O)/pic/%.o: %.c $(O)/flags
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -fPIC -fno-semantic-interposition -MMD -MP -c $< -o $@

$(O)/lib/librtfutex.a: $(LIB_SOURCES:%.c=$(O)/pic/%.o)
$(O)/obj/libbench.a: $(call objects,bench/*.c librtfutex/examples/*.c)
$(O)/lib/librtfutex.a $(O)/obj/libbench.a: $(O)/sources
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcsD $@ $(filter %.o,$^)

# nodelete: a registered thread's state, and the process's domain, live in the library.
$(O)/lib/$(SONAME): $(LIB_SOURCES:%.c=$(O)/pic/%.o) $(O)/sources
	@mkdir -p $(@D)
	$(CC) -shared -pthread -Wl,-soname,$(SONAME),-z,nodelete,-Bsymbolic-functions $(LDFLAGS) \
		$(filter %.o,$^) -o $@

# The functions that librtfutex calls in the C library, and that the preloadable library hides.
WRAPPED := $(addprefix mutex_,init destroy lock trylock clocklock unlock) \
	$(addprefix cond_,init destroy wait clockwait signal broadcast)

# On 32 bits it stands in for the functions of both sizes of time_t, which have their own names
# only while the small one is chosen. Debian 13's compiler for ARMv7 chooses the large one.
ifneq ($(filter _TIME_BITS,$(shell $(CC) $(ALL_CFLAGS) -dM -E -x c /dev/null)),)
$(O)/lib/$(PRELOAD): FORCE
	$(MAKE) O=$(O)/old-time OLD_TIME=-U_TIME_BITS $(O)/old-time/lib/$(PRELOAD)
	install -C -D $(O)/old-time/lib/$(PRELOAD) $@
else
# It unwinds through its own frames to the program's. A board may have no libgcc_s for that.
$(O)/pic/preload/%.o: private ALL_CFLAGS += -funwind-tables
$(O)/lib/$(PRELOAD): $(patsubst %.c,$(O)/pic/%.o,$(sort $(wildcard preload/*.c))) \
		$(O)/lib/librtfutex.a preload/exports.map
	$(CC) -shared -pthread -static-libgcc -Wl,-soname,$(PRELOAD),-z,nodelete,-z,now,-z,defs \
		-Wl,--version-script=preload/exports.map $(WRAPPED:%=-Wl,--wrap=pthread_%) \
		-Wl,--wrap=syscall $(LDFLAGS) $(filter %.o %.a,$^) -o $@
endif

$(O)/bin/lib%: $(O)/lib/lib%
	install -D -m 755 $< $@

$(O)/bin/fl-preload-pair: $(call objects,preload/pair/*.c) $(O)/obj/libbench.a $(O)/lib/librtfutex.a
	@mkdir -p $(@D)
	$(CC) -no-pie -pthread -s $(LDFLAGS) $^ -lm -o $@

$(O)/bin/fl-fast-path: $(patsubst %.c,$(O)/pic/%.o,$(sort $(wildcard experiments/fast-path/*.c))) \
		$(O)/obj/libbench.a $(O)/bin/$(SONAME)
	$(CC) -no-pie -pthread -s -Wl,-z,now,-rpath,'$$ORIGIN' $(LDFLAGS) $^ -o $@

include experiments/fast-path/peers/peers.mk
include experiments/fast-path/loops/loops.mk
include experiments/anatomy/anatomy.mk

$(O)/bin/fl-run: $(call objects,preload/run/*.c preload/diagnosis/*.c preload/session.c \
	runner/descendants.c)
$(O)/bin/fl-check: $(call objects,tests/*.c tests/*/*.c variants/*/checks/*.c)
$(O)/bin/fl-tracer: $(call objects,tracer/*.c)
$(O)/bin/fl-runner: $(call objects,runner/*.c)
$(foreach name,$(EXPERIMENTS),$(eval \
	$(O)/bin/fl-$(name): $(call objects,experiments/$(name).c experiments/$(name)/*.c)))

$(PROGRAMS): $(O)/obj/libbench.a $(O)/lib/librtfutex.a
	@mkdir -p $(@D)
	$(CC) -static -pthread -s $(LDFLAGS) $(filter %.o,$^) \
		$(O)/obj/libbench.a $(O)/lib/librtfutex.a -lm -o $@

install: library
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib $(LIBRARIES)
	ln -sf $(SONAME) $(DESTDIR)$(PREFIX)/lib/librtfutex.so
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include librtfutex/include/*.h preload/rtfutex_np.h
	rm -f $(DESTDIR)$(PREFIX)/include/rtfutex/own.h
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include/rtfutex librtfutex/include/rtfutex/*.h
	for header in $(OWN_HEADERS); do \
		install -D -m 644 $$header $(DESTDIR)$(PREFIX)/include/rtfutex/$$header || exit; \
	done
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include/linux $(UAPI)/linux/*.h
	install -d $(DESTDIR)$(PREFIX)/lib/pkgconfig
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(LIB_VERSION)|' \
		-e 's|@CFLAGS@|$(INLINE_FLAGS)|' librtfutex/librtfutex.pc.in \
		> $(DESTDIR)$(PREFIX)/lib/pkgconfig/librtfutex.pc

install-programs: programs
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $(PROGRAMS) $(DYNAMIC)

-include $(wildcard $(O)/*/*/*.d $(O)/*/*/*/*.d $(O)/*/*/*/*/*.d)
