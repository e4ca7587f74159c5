"""Writes a system as the TOML that ``parse_system`` reads back unchanged."""

from __future__ import annotations

import json
import re

from futexlab.rta.locking.model import Costs, Section, System, Task
from futexlab.rta.locking.reading import COSTS, parse_system
from futexlab.rta.model import ms_text

__all__ = ["as_toml", "parse_system"]


def as_toml(system: System) -> str:
    tables = [[f"[locks.{_key(lock)}]" for lock in system.locks], *map(_task, system.tasks)]
    if system.costs != Costs():
        names = (*COSTS, "tick", "tick_period")
        costs = (f"{name}_ms = {ms_text(getattr(system.costs, name))}" for name in names)
        tables.append(["[overheads]", *costs])
    return "\n\n".join("\n".join(lines) for lines in tables if lines) + "\n"


def _task(task: Task) -> list[str]:
    lines = [
        f"[tasks.{_key(task.name)}]",
        f"cpu = {task.cpu}",
        f"priority = {task.priority}",
        f"period_ms = {ms_text(task.period)}",
        f"compute_ms = {ms_text(task.compute)}",
    ]
    if task.sections:
        lines.append(_sections(task.sections))
    if task.deadline != task.period:
        lines.append(f"deadline_ms = {ms_text(task.deadline)}")
    if task.offset:
        lines.append(f"offset_ms = {ms_text(task.offset)}")
    return lines


def _sections(sections: tuple[Section, ...]) -> str:
    return f"sections = [{', '.join(map(_section, sections))}]"


def _section(section: Section) -> str:
    inner = f", {_sections(section.sections)}" if section.sections else ""
    return f"{{ lock = {_quoted(section.lock)}, time_ms = {ms_text(section.time)}{inner} }}"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name)


def _quoted(name: str) -> str:
    """JSON escapes a printable name as TOML does."""
    return json.dumps(name, ensure_ascii=False)
