"""Turning an experiment's jobs into the plans for its boots."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.experiment import RT, Job, PlanContext
from futexlab.model.plan import CHECK_PROGRAM, Plan, Task
from futexlab.model.request import Request
from futexlab.model.variants import Variant
from futexlab.results.folder import RunFolder
from futexlab.results.manifest import Unsupported
from futexlab.run.cutting import cut, rounds_of
from futexlab.run.pace import plan_seconds, task_seconds
from futexlab.run.selection import Selection
from futexlab.run.tracing import traced
from futexlab.support.files import key_of
from futexlab.targets.base import Machine, Provenance

_CHECK_SECONDS = 3
_CHECK_LIMIT_SECONDS = 300
_ONE_CLOCK = "needs CPUs that run side by side, and those of the virtual rack share one clock"


@dataclass(frozen=True)
class Repetition:
    experiment: str
    number: int
    seed: int
    plan: Plan
    unsupported: list[Unsupported]
    suffix: str = ""
    """Tells a repetition's further boots from its first."""
    batch: int = 0
    """A repetition's boots with the same number never go to different boards."""

    @property
    def name(self) -> str:
        return self.experiment + self.suffix

    @cached_property
    def raw(self) -> str:
        """Its file, as the manifest names it."""
        return str(RunFolder(Path()).raw_path(self.name, self.number))

    @property
    def batch_key(self) -> tuple[int, str, int]:
        return self.number, self.experiment, self.batch

    @property
    def plan_key(self) -> str:
        return key_of(self.plan.render({}).decode())


@dataclass(frozen=True)
class BoardPlan:
    machine: Machine
    selections: Sequence[Selection]
    repetitions: Sequence[Repetition]
    sharers: Sequence[Machine] = ()
    """If boards of one type share it, all of them. ``machine`` is the first."""

    @property
    def name(self) -> str:
        return self.machine.board.name if self.sharers else self.machine.name

    @cached_property
    def expected(self) -> list[tuple[Repetition, float]]:
        """Each boot, with the seconds that it should take by the wall clock."""
        return [(r, plan_seconds(r.plan, self.machine)) for r in self.repetitions if r.plan.tasks]

    def build(self) -> Provenance:
        """What the plans need. No real board is touched."""
        plans = [repetition.plan for repetition in self.repetitions]
        if not self.sharers:
            return self.machine.ready_for(plans)
        return _of_all(self.sharers, [machine.ready_for(plans) for machine in self.sharers])

    def variants(self, selection: Selection) -> list[str]:
        """The selected ones, and then their baselines on PREEMPT_RT, whether they run or not."""
        own = [each for each in self.repetitions if each.experiment == selection.experiment.name]
        names = {task.variant for each in own for task in each.plan.tasks if task.role == "measure"}
        names |= {entry.variant or "" for each in own for entry in each.unsupported}
        baselines = sorted(name for name in names if name.endswith(RT))
        return list(dict.fromkeys([*selection.variants, *baselines]))


def plan_board(
    selections: Sequence[Selection],
    request: Request,
    machines: Sequence[Machine],
    lock_variants: Mapping[str, Variant],
) -> BoardPlan:
    """For one board, or for those that share a run.

    A board warms up over hours, so each repetition has all experiments before the next.
    """
    machine = machines[0]
    repetitions = [
        plan_repetition(selection, number, request, machine, lock_variants)
        for number in range(request.repeats)
        for selection in selections
    ]
    if machine.emulator_per_plan:
        repetitions = [part for whole in repetitions for part in split_by_outside_io(whole)]
    if not machine.is_preempt_rt:
        repetitions = [part for whole in repetitions for part in split_by_kernel(whole)]
    repetitions = [part for whole in repetitions for part in split_by_privilege(whole)]
    if request.profile == "paper":
        repetitions = [part for whole in repetitions for part in split_by_length(whole, machine)]
    return BoardPlan(machine, selections, repetitions, machines if request.share else ())


def _of_all(machines: Sequence[Machine], built: Sequence[Provenance]) -> Provenance:
    """Their samples are pooled, so they must be alike."""
    first, names = built[0], ", ".join(machine.name for machine in machines)
    for machine, other in zip(machines, built, strict=True):
        differences = {
            "images": (other.kernel, other.checksums) != (first.kernel, first.checksums),
            "numbers of CPUs": machine.board.cpus != machines[0].board.cpus,
        }
        if what := " and ".join(name for name, differs in differences.items() if differs):
            raise FutexlabError(
                f"{machines[0].name} and {machine.name} cannot share a run: their {what} differ"
            )
    notes = [f"These boards shared the run, and their samples are pooled: {names}."]
    notes += dict.fromkeys(note for each in built for note in each.notes)
    setup = {name: ", ".join(dict.fromkeys(b.setup[name] for b in built)) for name in first.setup}
    return replace(first, notes=notes, setup=setup)


def repetition_seed(seed: int, repetition: int) -> int:
    """Not ``seed + repetition``: runs with neighbouring seeds would share most of theirs."""
    return random.Random(f"{seed}/repetition/{repetition}").getrandbits(31)


def plan_repetition(
    selection: Selection,
    number: int,
    request: Request,
    target: Machine,
    lock_variants: Mapping[str, Variant],
) -> Repetition:
    """Each variant's checks come first, and then the jobs in seeded order."""
    experiment, name = selection.experiment, selection.experiment.name
    context = PlanContext(
        profile=request.profile,
        seed=repetition_seed(request.seed, number),
        variants=selection.variants,
        cpus=target.board.cpus,
        takes_turns=target.board.takes_turns,
        options=selection.options,
        locks=lock_variants,
    )
    host_plan = experiment.host_plan if target.board.name == "host" else None
    on_host = [(job, _unobtainable(job, target)) for job in host_plan(context)] if host_plan else []
    unprivileged = [job for job, obstacle in on_host if not obstacle]
    # If nothing at all can run without the rights, the target refuses the run instead.
    lacking = target.lacking_rights() if on_host else None
    # A user's program may need fewer rights than the protocol checks do.
    unchecked = target.lacking_rights() if experiment.users_program else None

    def obstacle_to(job: Job) -> str | None:
        found = _obstacle(job, target, lock_variants) or _no_kernel(job, target, request) or lacking
        if experiment.side_by_side and target.board.takes_turns and not target.emulator_per_plan:
            return _ONE_CLOCK
        lock = lock_variants.get(job.variant)
        return found or (unchecked if lock and (lock.own or not lock.stock) else None)

    obstacles = [(job, obstacle_to(job)) for job in experiment.plan(context)]
    jobs = [job for job, obstacle in obstacles if not obstacle]
    order = list(zip(jobs, rounds_of(jobs), strict=True))
    context.rng(f"order of {name}").shuffle(order)

    def gate(job: Job) -> str:
        lock = "" if unchecked else _lock_of(job, lock_variants)
        return lock and lock + RT * job.preempt_rt

    gates = {gate(job) for job in jobs}
    checks = [
        Task(
            (CHECK_PROGRAM, "--variant", variant),
            _CHECK_SECONDS,
            name,
            variant + ending,
            number,
            role="check",
            limit=_CHECK_LIMIT_SECONDS,
            preempt_rt=bool(ending),
        )
        for ending in ("", RT)
        for variant in lock_variants
        if variant + ending in gates
    ]

    def task(job: Job) -> Task:
        argv, filed_under = (job.program, *job.args), (name, job.variant, number)
        return Task(
            argv,
            job.seconds,
            *filed_under,
            part=job.part,
            limit=job.limit,
            outside_io=job.outside_io,
        )

    measurements = [
        replace(task(job), gate=gate(job), preempt_rt=job.preempt_rt, round=place)
        for job, place in order
    ]
    measurements += [replace(task(job), unprivileged=True) for job in unprivileged]
    layers = {layer for job in (*jobs, *unprivileged) for layer in job.layers}
    plan = Plan(
        (*checks, *measurements),
        time_shift=experiment.time_shift if target.emulator_per_plan else 0,
        most_cpus=1 if experiment.one_cpu and target.emulator_per_plan else None,
        memory_mib=experiment.memory_mib,
        outside_io=experiment.outside_io or any(job.outside_io for job in jobs),
        files=experiment.files,
        users_program=experiment.users_program,
        intake=experiment.intake,
        layers=tuple(sorted(layers)) if target.takes_layers else (),
        plugin=any(job.needs_plugin for job in jobs),
        side_by_side=experiment.side_by_side and target.board.takes_turns and bool(jobs),
        probed=any(job.needs_probe for job in jobs),
        count_functions=request.count_functions and not target.why_no_plugin,
        phase_seed=context.seed if request.phased and target.board.emulated else None,
    )
    if request.trace_buffer_kib and jobs:
        plan = traced(plan, request.trace_buffer_kib, target.board.cpus)
    return Repetition(name, number, context.seed, plan, _unsupported(name, obstacles + on_host))


def split_by_kernel(whole: Repetition) -> list[Repetition]:
    """For a machine whose own kernel is not PREEMPT_RT."""
    if not whole.plan.preempt_rt:
        return [whole]

    def plan(preempt_rt: bool) -> Plan:
        own = tuple(task for task in whole.plan.tasks if task.preempt_rt == preempt_rt)
        return replace(whole.plan, tasks=own)

    further = replace(whole, plan=plan(True), suffix=f"{whole.suffix}+rt")
    return [replace(whole, plan=plan(False)), further]


def split_by_outside_io(whole: Repetition) -> list[Repetition]:
    """An emulator's devices follow the host's clock, and would make the other jobs vary too."""
    tasks = whole.plan.tasks
    jobs = [task for task in tasks if task.role == "measure"]
    if whole.plan.traced or len({job.outside_io for job in jobs}) < 2:
        return [whole]

    def plan(outside_io: bool) -> Plan:
        own = [job for job in jobs if job.outside_io == outside_io]
        return replace(_with_checks(whole.plan, own), outside_io=outside_io)

    return [replace(whole, plan=plan(False)), replace(whole, plan=plan(True), suffix="+io")]


def split_by_privilege(whole: Repetition) -> list[Repetition]:
    """Unprivileged jobs get a boot of their own, in which one follows another without a pause."""
    tasks = whole.plan.tasks
    if not any(task.unprivileged for task in tasks):
        return [whole]

    def plan(unprivileged: bool) -> Plan:
        own = tuple(task for task in tasks if task.unprivileged == unprivileged)
        return replace(whole.plan, tasks=own)

    return [replace(whole, plan=plan(True), suffix="+loops"), replace(whole, plan=plan(False))]


def split_by_length(whole: Repetition, machine: Machine) -> list[Repetition]:
    """The host's own jobs stay together, since their order is part of their method."""
    jobs = [task for task in whole.plan.tasks if task.role == "measure"]
    boots = cut(jobs, lambda task: task_seconds(task, machine))
    if len(boots) < 2 or whole.plan.unprivileged:
        return [whole]
    return [
        replace(whole, plan=_with_checks(whole.plan, own), suffix=f"{whole.suffix}+{n:03}", batch=b)
        for n, (b, own) in enumerate(boots, 1)
    ]


def remainder(whole: Repetition, done: int) -> Repetition | None:
    """What is left if the task after the first ``done`` ends the boot, less that task's variant."""
    tasks = whole.plan.tasks
    culprit = tasks[done].variant
    jobs = [task for task in tasks[done:] if task.role == "measure" and task.variant != culprit]
    if not jobs:
        return None
    number = int(whole.suffix or 1) + 1
    return replace(whole, plan=_with_checks(whole.plan, jobs), suffix=f"+{number}")


def _with_checks(plan: Plan, jobs: Sequence[Task]) -> Plan:
    gates = {job.gate for job in jobs}
    checks = [task for task in plan.tasks if task.role == "check" and task.variant in gates]
    return replace(plan, tasks=(*checks, *jobs))


def _lock_of(job: Job, lock_variants: Mapping[str, Variant]) -> str:
    names = job.variant.removesuffix(RT), job.runs
    return next((name for name in names if name in lock_variants), "")


def _no_kernel(job: Job, target: Machine, request: Request) -> str | None:
    if not job.preempt_rt or target.is_preempt_rt:
        return None
    if target.why_no_further_kernel:
        return f"needs a PREEMPT_RT kernel, and {target.why_no_further_kernel}"
    if request.trace_buffer_kib:
        return "needs a PREEMPT_RT kernel, which a traced run has only with FLAVOUR=preempt-rt"
    return None


def _obstacle(job: Job, target: Machine, lock_variants: Mapping[str, Variant]) -> str | None:
    if job.needs_plugin and target.why_no_plugin:
        return target.why_no_plugin
    variant = lock_variants.get(_lock_of(job, lock_variants))
    if variant and (lacking := target.why_lacking(variant)):
        return lacking
    if job.needs_probe and target.why_no_probe:
        return target.why_no_probe
    if not target.takes_layers and not all(layer.in_buildroot for layer in job.layers):
        return "needs Debian's packages, which this image cannot load"
    if target.board.name == "host" and any(layer.program for layer in job.layers):
        return "is built against Debian's packages for the boards only"
    if job.cpus > target.board.cpus:
        return f"needs {job.cpus} CPUs, and there are {target.board.cpus}{target.why_so_few_cpus()}"
    return None


def _unobtainable(job: Job, target: Machine) -> str | None:
    return next(filter(None, map(target.unobtainable, job.layers)), None)


def _unsupported(experiment: str, obstacles: list[tuple[Job, str | None]]) -> list[Unsupported]:
    """A part is named only where other jobs of its variant do run."""
    running = {job.variant for job, obstacle in obstacles if not obstacle}
    entries = dict.fromkeys(
        (job.variant, job.part or "some jobs" if job.variant in running else None, obstacle)
        for job, obstacle in obstacles
        if obstacle
    )
    found = [
        Unsupported(experiment=experiment, variant=variant, part=part, reason=reason)
        for variant, part, reason in entries
    ]
    if not running:
        reasons = "; ".join(dict.fromkeys(entry.reason for entry in found))
        reason = reasons or "has no job for this board and these variants"
        found.insert(0, Unsupported(experiment=experiment, reason=reason))
    return found
