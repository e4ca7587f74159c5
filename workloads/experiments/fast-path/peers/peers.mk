# SPDX-License-Identifier: MIT
#
# fl-fast-path with another library's mutex as its subject. These are no part of "all":
#
#	make SYSROOT=DIR $(O)/bin/fl-fast-path-musl
#
# DIR holds the library's Debian packages for the target, unpacked.

PEERS := experiments/fast-path/peers
PEER_SOURCES := $(addprefix experiments/fast-path/,main.c hand_over.c relay.c) \
	$(addprefix bench/,args.c clock.c meter.c probe.c record.c samples.c task.c trace.c)

# Dropping unused functions drops bench/'s calls of librtfutex.
$(O)/bin/fl-fast-path-%: $(PEERS)/%.c $(PEER_SOURCES) FORCE
	@mkdir -p $(@D)
	$(CC) $(PEER_CFLAGS) $(ALL_CFLAGS) -fno-pie -ffunction-sections -no-pie -s \
		-Wl,--gc-sections,-z,now $(LDFLAGS) $(filter %.c,$^) $(PEER_LIBS) -o $@

in_sysroot = $(firstword $(wildcard $(SYSROOT)/$(1) $(SYSROOT)/usr/$(1)))
MUSL = $(notdir $(wildcard $(SYSROOT)/usr/include/*-linux-musl*))
MUSL_LOADER = /lib/$(notdir $(call in_sysroot,lib/ld-musl-*.so.1))

# musl's headers come first. The toolchain's own still supply <linux/>.
$(O)/bin/fl-fast-path-musl: PEER_CFLAGS = -isystem $(SYSROOT)/usr/include/$(MUSL) \
	-include $(PEERS)/musl_lacks.h
$(O)/bin/fl-fast-path-musl: PEER_LIBS = -nostdlib -Wl,--dynamic-linker=$(MUSL_LOADER) \
	$(addprefix $(SYSROOT)/usr/lib/$(MUSL)/,crt1.o crti.o crtn.o) \
	-L$(dir $(call in_sysroot,lib/$(MUSL)/libc.so)) -l:libc.so -lgcc

$(O)/bin/fl-fast-path-nsync: PEER_CFLAGS = -isystem $(SYSROOT)/usr/include
$(O)/bin/fl-fast-path-nsync: PEER_LIBS = $(wildcard $(SYSROOT)/usr/lib/*/libnsync.so)
