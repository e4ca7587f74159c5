# SPDX-License-Identifier: MIT
#
# What times the fast paths alone on a host. None of it is part of "all", so that no board's
# image has the stand-in for the device:
#
#	make loops
#	make SYSROOT=DIR $(O)/bin/fl-fast-loop-musl
#
# DIR holds the peer's Debian packages, unpacked. Its program looks for them through a link
# in the working folder, which has the program's name after a dot.

LOOPS := experiments/fast-path/loops

.PHONY: loops
loops: $(addprefix $(O)/bin/,fl-runner fl-fast-loop $(PRELOAD))

$(O)/bin/fl-fast-loop: $(patsubst %.c,$(O)/pic/%.o,$(sort $(wildcard $(LOOPS)/*.c))) \
		$(addprefix $(O)/pic/bench/,args.o clock.o record.o task.o trace.o) $(O)/bin/$(SONAME)
	$(CC) -pie -pthread -Wl,-z,now,-rpath,'$$ORIGIN' $(LDFLAGS) $^ -o $@

LOOP_SOURCES := $(addprefix $(LOOPS)/,main.c confine.c) \
	$(addprefix bench/,args.c clock.c record.c task.c trace.c)
at_run_time = $(patsubst $(SYSROOT)/%,.$(@F)/%,$(1))
# Unlike a RUNPATH, an RPATH also finds the libraries that this one needs.
link_with = $(1) -Wl,--disable-new-dtags,-rpath-link,$(dir $(1)),-rpath,$(call at_run_time,$(dir $(1)))

$(O)/bin/fl-fast-loop-%: $(LOOPS)/peers/%.c $(LOOP_SOURCES) FORCE
	@mkdir -p $(@D)
	$(CC) $(PEER_CFLAGS) $(ALL_CFLAGS) -fPIC -ffunction-sections -pie \
		-Wl,--gc-sections,-z,now $(LDFLAGS) $(filter %.c,$^) $(PEER_LIBS) -o $@

$(O)/bin/fl-fast-loop-musl: PEER_CFLAGS = -isystem $(SYSROOT)/usr/include/$(MUSL) \
	-include $(PEERS)/musl_lacks.h
$(O)/bin/fl-fast-loop-musl: PEER_LIBS = -nostdlib \
	-Wl,--dynamic-linker=$(call at_run_time,$(call in_sysroot,lib/$(MUSL)/libc.so)) \
	$(addprefix $(SYSROOT)/usr/lib/$(MUSL)/,Scrt1.o crti.o crtn.o) \
	-L$(dir $(call in_sysroot,lib/$(MUSL)/libc.so)) -l:libc.so -lgcc

$(O)/bin/fl-fast-loop-nsync: PEER_CFLAGS = -isystem $(SYSROOT)/usr/include
$(O)/bin/fl-fast-loop-nsync: PEER_LIBS = $(call link_with,$(call in_sysroot,lib/*/libnsync.so))

ABSEIL = $(call in_sysroot,lib/*/libabsl_synchronization.so.*)
abseil_symbol = '"$(shell $(CROSS_COMPILE)nm -D --defined-only $(ABSEIL) | grep -o '_ZN4absl.*$(1)$$')"'

$(O)/bin/fl-fast-loop-abseil: PEER_CFLAGS = -DABSEIL_LOCK=$(call abseil_symbol,5Mutex4LockEv) \
	-DABSEIL_UNLOCK=$(call abseil_symbol,5Mutex6UnlockEv) \
	-DABSEIL_ON_DEADLOCK_CYCLE=$(call abseil_symbol,SetMutexDeadlockDetectionMode.*)
$(O)/bin/fl-fast-loop-abseil: PEER_LIBS = $(call link_with,$(ABSEIL))
