"""Boards that run nothing, and hand over the records that their plan would give."""

import signal
import threading
from dataclasses import replace

from futexlab.model.experiment import Experiment, Job
from futexlab.model.findings import Findings
from futexlab.results.bundle import frame
from futexlab.results.manifest import BoardInfo, FurtherKernel, KernelInfo
from futexlab.targets.base import Provenance
from futexlab.targets.local import LocalTarget
from futexlab.targets.session import STREAM
from tests.catalogue import CATALOGUE
from tests.pipeline.demo.experiments.demo import samples


def catalogue_of(plan, variants=("futex", "detfutex"), name="locks"):
    experiment = Experiment(name, "Locks", None, variants, plan, lambda _: Findings("None."))
    return replace(CATALOGUE, experiments={name: experiment})


def task_sets(count, seconds):
    """A plan in which each variant has a job for each of so many task sets."""
    return lambda context: [
        Job(variant, "fl-x", ("--variant", variant, "--set", str(number)), seconds)
        for variant in context.variants
        for number in range(count)
    ]


def stream_of(plan, sample=10, **facts):
    """Each check passes, and each other job takes one sample."""
    frames = [frame({"kind": "begin", "format": 1})]
    frames += [frame({"kind": "fact", "name": name, "value": facts[name]}) for name in facts]
    for task in plan.tasks:
        keys = "role", "experiment", "variant", "repetition", "part"
        job = {"kind": "job", "program": task.argv[0]} | {key: getattr(task, key) for key in keys}
        check = {"kind": "check", "variant": task.argv[-1], "name": "order", "outcome": "passed"}
        found = frame(check | {"detail": ""}) if task.role == "check" else samples(sample)
        frames += [frame(job), found, frame({"kind": "done", "status": "ok", "reason": ""})]
    return b"".join([*frames, frame({"kind": "end"})])


class FakeBoard(LocalTarget):
    """Ctrl-C comes in the boot that has the number ``stop_in``."""

    name, has_variants, why_no_further_kernel = "fake", True, None

    def __init__(self):
        self.board = BoardInfo(name=self.name, cpus=4, emulated=True, takes_turns=False)
        self.further = FurtherKernel(
            kernel=KernelInfo(release="1-rt", flavour="preempt-rt"), checksums={"kernel": "b"}
        )
        self.further_facts = {"kernel_release": "1-rt", "preemption": "PREEMPT_RT"}
        self.booted, self.stop_in = [], None

    def unit(self, plan):
        return "ns"

    def prepare(self):
        return Provenance(KernelInfo(release="1"), {}, {"kernel": "a"})

    def provide_preempt_rt(self):
        return self.further.model_copy(deep=True)

    def launch_command(self, plan, scratch, console):
        self.booted.append(plan)
        if len(self.booted) == self.stop_in:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)
            return ["sleep", "600"]
        own = {
            "kernel_release": "1",
            "preemption": "PREEMPT_RT" if self.is_preempt_rt else "PREEMPT",
        }
        facts = self.further_facts if plan.preempt_rt and not self.is_preempt_rt else own
        (scratch / STREAM).write_bytes(stream_of(plan, **facts))
        return ["true"]
