"""Which of the host's cores the guest gets, on machines that sysfs is made up for."""

import pytest

from futexlab.targets.kvm.cores import place


def machine(folder, cores, *, threads=1, per_cache=64, per_package=64, files=None):
    """As on a PC, a core's further threads are numbered after all the first ones."""

    def cpus(core, group):
        first = core // group * group
        last = min(first + group, cores) - 1
        return ",".join(f"{first + n * cores}-{last + n * cores}" for n in range(threads))

    texts = {"system/cpu/isolated": ""}
    for cpu in range(cores * threads):
        core, own = cpu % cores, f"system/cpu/cpu{cpu}"
        texts[f"{own}/topology/core_id"] = core % per_package
        texts[f"{own}/topology/physical_package_id"] = core // per_package
        texts[f"{own}/topology/thread_siblings_list"] = cpus(core, 1)
        caches = ("Data", 1, 1), ("Instruction", 1, 2), ("Unified", 3, min(per_cache, per_package))
        for index, (kind, level, group) in enumerate(caches):
            described = {"type": kind, "level": level, "shared_cpu_list": cpus(core, group)}
            texts |= {f"{own}/cache/index{index}/{name}": v for name, v in described.items()}
    for name, text in (texts | (files or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return folder


def arm_cores(big):
    files = {}
    for cpu in range(8):
        capacity, model = (1024, "0x414fd0b0") if cpu in big else (414, "0x412fd050")
        files[f"system/cpu/cpu{cpu}/cpu_capacity"] = capacity
        files[f"system/cpu/cpu{cpu}/regs/identification/midr_el1"] = model
    return files


BOOSTS = {f"system/cpu/cpu{cpu}/cpu_capacity": 1024 - cpu for cpu in range(4)}
CASES = {
    "one core": ({"cores": 1}, [0], [0], [0]),
    "threads are not cores": ({"cores": 2, "threads": 2}, range(4), [0, 1], [2, 3]),
    "no spare core": ({"cores": 4}, range(4), [0, 1, 2, 3], [0, 1, 2, 3]),
    "the others keep off siblings": ({"cores": 5, "threads": 2}, range(10), [1, 2, 3, 4], [0, 5]),
    "only what is allowed": ({"cores": 8, "threads": 2}, [2, 10, 13], [2, 13], [10]),
    "one cache": ({"cores": 8, "per_cache": 4}, range(8), [4, 5, 6, 7], [0, 1, 2, 3]),
    "one package": ({"cores": 8, "per_package": 4}, [0, 1, 2, 3, 4, 5], [0, 1, 2, 3], [4, 5]),
    "two packages, if need be": ({"cores": 4, "per_package": 2}, range(4), *[[0, 1, 2, 3]] * 2),
    "isolated": (
        {"cores": 8, "files": {"system/cpu/isolated": "3-7"}},
        range(8),
        [3, 4, 5, 6],
        [0, 1, 2],
    ),
    "big cores": ({"cores": 8, "files": arm_cores(range(4))}, range(8), [0, 1, 2, 3], [4, 5, 6, 7]),
    "never both kinds": ({"cores": 8, "files": arm_cores({6, 7})}, [4, 5, 6, 7], [6, 7], [4, 5]),
    "no atoms": (
        {"cores": 8, "files": {"cpu_atom/cpus": "4-7"}},
        range(8),
        [0, 1, 2, 3],
        [4, 5, 6, 7],
    ),
    "unequal boosts": ({"cores": 4, "files": BOOSTS}, range(4), *[[0, 1, 2, 3]] * 2),
}


@pytest.mark.parametrize(("shape", "allowed", "guest", "others"), CASES.values(), ids=CASES)
def test_placement(tmp_path, shape, allowed, guest, others):
    placement = place(4, set(allowed), machine(tmp_path, **shape))
    assert ([core.cpu for core in placement.cpus], placement.others_on) == (guest, others)


def test_what_is_recorded_of_a_core(tmp_path):
    (core,) = place(4, {7}, machine(tmp_path, 4, threads=2, per_package=2)).cpus
    assert core.model_dump() == {
        "cpu": 7,
        "core": 1,
        "package": 1,
        "siblings": [3, 7],
        "caches": {"L1": [3, 7], "L3": [2, 3, 6, 7]},
        "isolated": False,
    }
