# SPDX-License-Identifier: MIT
# A front door. The logic is in the futexlab package.

define HELP
make eval     set up what is missing, then build, run, analyse and report
  TARGET=       qemu-arm64 (default), qemu-cortex-a76, qemu-armv7, qemu-x86_64, kvm, host or rack
  PROFILE=      smoke, default or paper
  EXPERIMENTS=  only these, separated by commas
  VARIANTS=     only these, separated by commas
  SEED=         decides the task sets and the order of the jobs (default 1)
  REPEATS=      repetitions (default 1)
  SET=          options as EXPERIMENT.NAME=VALUE, separated by spaces
  WITH=         your folder of variants, experiments and boards; also for image, list, torture
  KERNEL=       a series of Linux that Debian packages, such as 7.3 (default 6.12)
  KERNEL_SRC=   your own tree or tarball of Linux 6.1 or later; it is only read
  PATCH=        your own patch, to go on top of the kernel
  FLAVOUR=      kernel flavours: debug, preempt-rt (not on ARMv7), unpatched
  IMAGE=        boot this folder from `make image` instead of the default image
  TRACE=1       record the jobs with LTTng, for `futexlab trace`
  INVENTORY=    with TARGET=rack, the Ansible inventory of the boards
  LIMIT=        only these hosts or groups of the inventory
  SHARE=1       share the run out among the boards of one type, and pool their samples
  RESUME=       run what this run in results/ left undone
  JUNIT=        also write the outcome to this file as JUnit XML, for a CI server
make rack-up  start emulated boards on loopback, and write build/rack/inventory.yml
  BOARDS=       how many (default 2)
  NETBOOT=      how many of them boot images through U-Boot instead of kexec (default half; no PC)
  BOARD= IMAGE= qemu-armv7 or qemu-x86_64, or a folder from `make image`, instead of the defaults
make rack-down  end them
make image    build a board's image with Buildroot, into images/
  BOARD=        qemu-arm64, qemu-armv7, qemu-x86_64, sabrelite, beaglebone-black, beagleboard-x15,
                raspberrypi4, pc-x86_64
  BUILDROOT=    the folder of a Buildroot 2026.02 release
  SSH_KEY=      the public keys that may log in (default: your own in ~/.ssh)
  FLAVOUR=      preempt-rt (not for ARMv7)
  KERNEL_SRC=   your own Linux tarball
  BUILDROOT_CONFIG=  a file of further Buildroot options
make kernel-package  build Debian packages of the kernel, its headers and librtfutex for this
              machine, into build/kernel-package/; it installs nothing
  KERNEL_CONFIG=  your own config (default: the running kernel's from /boot, or else Debian's)
  FLAVOUR=      preempt-rt
  KERNEL_SRC= WITH=  as for eval
make docker-eval   `make eval` in the lab container, with the same variables
make docker-shell  a shell in the lab container
  ENGINE=       docker or podman (default: the one that is installed)
  ENGINE_ARGS=  further arguments for its `run`
make list     list the experiments with their variants and options
make notebook open the notebooks in JupyterLab, on the latest run
make quick    the linters, type checks and tests that need neither a board nor the tree of Linux;
              it leaves out sparse, checkpatch and the tests marked `board` or `exhaustive`
make test     all linters, and all but the exhaustive tests; it builds one kernel, for arm64
make test-all also those: they take hours, boot ARMv7 and x86-64, and build further kernels
make torture  look for races, leaks and hangs on four debug kernels
  DURATION=     for each kernel, such as 90s, 10m or 2h (default 5m)
  SEED=         repeats a run's random choices (default: a new one)
  TARGET= FLAVOUR= VARIANTS=  one kernel, or some variants, only
  KERNEL= KERNEL_SRC= PATCH=  as for eval
make bench    measure the targets, and print each figure beside its target
  SECTIONS=     only these, separated by spaces: time, recording, locks, kernel, pipeline,
                analysis, import; or import-day, bisect
make lint     only the linters and type checks
make venv     only install the command as .venv/bin/futexlab
endef

# The lab container has the command, and must leave the checkout's .venv to the machine outside.
FUTEXLAB := $(if $(FUTEXLAB_CONTAINER),futexlab,.venv/bin/futexlab)

# Values reach the recipes through the environment, so neither make nor the shell interprets them.
VARIABLES := TARGET PROFILE EXPERIMENTS VARIANTS SEED REPEATS SET KERNEL_SRC FLAVOUR TRACE
VARIABLES += IMAGE BOARD BUILDROOT BUILDROOT_CONFIG SSH_KEY ENGINE ENGINE_ARGS DURATION
VARIABLES += SECTIONS WITH KERNEL_CONFIG KERNEL PATCH
VARIABLES += INVENTORY LIMIT SHARE RESUME JUNIT BOARDS NETBOOT
$(foreach name,$(VARIABLES),$(eval override export $(name) := $$(value $(name))))
MAKEOVERRIDES :=
option = $${$(2):+"--$(1)=$$$(2)"}
flag = case "$$$(2)" in 1) set -- "$$@" --$(1) ;; 0 | "") ;; \
	*) echo "Error: $(2) is 1 or 0, not '$$$(2)'" >&2; exit 2 ;; esac

.PHONY: help eval image docker-eval docker-shell list notebook lint venv venv-dev
.PHONY: quick test test-all torture bench
.PHONY: rack-up rack-down kernel-package no-old-junit
.NOTPARALLEL:

help:
	@:$(info $(HELP))

# If the set-up fails, a CI server must not find the last run's outcome.
no-old-junit:
	@case $$JUNIT in "~/"*) JUNIT=$$HOME/$${JUNIT#??} ;; esac; \
	if [ -f "$$JUNIT" ] && head -c 4096 -- "$$JUNIT" | grep -q '<testsuite'; then : >"$$JUNIT"; fi

eval: export FUTEXLAB_GOAL := eval
eval: no-old-junit venv
	@set -f; for setting in $$SET; do set -- "$$@" "--set=$$setting"; done; \
	$(call flag,trace,TRACE); $(call flag,share,SHARE); \
	exec $(FUTEXLAB) eval $(call option,target,TARGET) $(call option,profile,PROFILE) \
		$(call option,experiments,EXPERIMENTS) $(call option,variants,VARIANTS) \
		$(call option,seed,SEED) $(call option,repeats,REPEATS) \
		$(call option,kernel-src,KERNEL_SRC) $(call option,flavour,FLAVOUR) \
		$(call option,image,IMAGE) $(call option,inventory,INVENTORY) \
		$(call option,limit,LIMIT) $(call option,resume,RESUME) $(call option,with,WITH) \
		$(call option,kernel,KERNEL) $(call option,patch,PATCH) $(call option,junit,JUNIT) "$$@"

rack-up: venv
	@exec $(FUTEXLAB) rack up $(call option,boards,BOARDS) $(call option,netboot,NETBOOT) \
		$(call option,board,BOARD) $(call option,image,IMAGE) $(call option,with,WITH)

rack-down: venv
	@exec $(FUTEXLAB) rack down

image: venv
	@exec $(FUTEXLAB) image $(call option,board,BOARD) $(call option,buildroot,BUILDROOT) \
		$(call option,ssh-key,SSH_KEY) $(call option,flavour,FLAVOUR) \
		$(call option,kernel-src,KERNEL_SRC) $(call option,config,BUILDROOT_CONFIG) \
		$(call option,with,WITH)

kernel-package: export FUTEXLAB_NO_INSTALL := 1
kernel-package: venv
	@exec $(FUTEXLAB) kernel-package $(call option,kernel-config,KERNEL_CONFIG) \
		$(call option,kernel-src,KERNEL_SRC) $(call option,flavour,FLAVOUR) \
		$(call option,with,WITH)

docker-eval: no-old-junit
	@sh scripts/container.sh "$(VARIABLES)" make eval

docker-shell:
	@sh scripts/container.sh "$(VARIABLES)" bash

list: venv
	@$(FUTEXLAB) eval --list $(call option,with,WITH)

notebook:
	@sh scripts/notebook.sh

quick: venv-dev
	@sh scripts/quick.sh

# Most board tests run one by one: they use every core, share boots or depend on the host's timing.
test test-all: lint
	.venv/bin/python -m pytest $(WHICH) -m 'not board' --numprocesses=auto
	.venv/bin/python -m pytest $(WHICH) -m 'board and not concurrent'
	.venv/bin/python -m pytest $(WHICH) -m 'board and concurrent' --numprocesses=auto

test: WHICH :=
test-all: WHICH := --exhaustive

torture: venv
	@exec $(FUTEXLAB) torture $(call option,duration,DURATION) $(call option,seed,SEED) \
		$(call option,target,TARGET) $(call option,flavour,FLAVOUR) \
		$(call option,variants,VARIANTS) $(call option,kernel-src,KERNEL_SRC) \
		$(call option,kernel,KERNEL) $(call option,patch,PATCH) $(call option,with,WITH)

bench: venv
	@set -f; exec $(if $(FUTEXLAB_CONTAINER),python3,.venv/bin/python) -m benchmarks $$SECTIONS

lint: venv-dev
	.venv/bin/python scripts/lint.py

venv:
	@$(if $(FUTEXLAB_CONTAINER),:,sh scripts/setup.sh)

venv-dev:
	@sh scripts/setup.sh dev
