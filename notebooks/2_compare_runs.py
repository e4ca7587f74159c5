# %% [markdown]
# # Comparing two runs
#
# `FUTEXLAB_BASE` names the run to compare with. Without it, this takes the newest earlier run
# of the same target and profile. If there is none, it compares two variants within the run.

# %%
import os
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display

import futexlab

new = futexlab.load(Path(os.environ.get("FUTEXLAB_RUN", "../results/latest")).resolve())
alike = new.path.parent.glob(f"*-{new.manifest.target}-{new.manifest.profile}*/manifest.json")
earlier = sorted(file.parent for file in alike if file.parent < new.path)
base_path = os.environ.get("FUTEXLAB_BASE") or (earlier[-1] if earlier else None)

if base_path:
    base = futexlab.load(base_path)
    sides = base.path, new.path
else:
    base = new
    measured = new.summary.groupby(["experiment", "case", "metric"]).variant.unique()
    variants = max(measured, key=len)
    if {"pcp", "pcp-du-pf"} <= set(variants):
        variants = ["pcp", "pcp-du-pf"]
    sides = f"{new.path}:{variants[0]}", f"{new.path}:{variants[-1]}"
print(*sides, sep="\n")

# %% [markdown]
# Verdicts need at least two repetitions a side (`make eval REPEATS=10`). With one, the changes
# are shown and every verdict is inconclusive.

# %%
verdicts = futexlab.compare(*sides, tolerance=0.03)
display(verdicts.verdict.value_counts())
display(pd.DataFrame(verdicts.attrs["differences"], columns=["name", "base", "new"]))

# %% [markdown]
# The largest changes, with decided ones first. `low` and `high` are the interval's ends, and
# 0.1 means 10% more. A count that goes from or to zero has no size, and comes after the others.

# %%
ranked = verdicts.assign(
    decided=verdicts.verdict.isin(["worse", "better"]),
    size=verdicts.change.abs().where((verdicts.base != 0) & (verdicts.new != 0)),
).sort_values(["decided", "size"], ascending=False)
labels = ["experiment", "variant", "case", "metric", "statistic", "unit"]
display(ranked[[*labels, "base", "new", "change", "low", "high", "verdict"]].head(15).round(3))

# %% [markdown]
# The tail of the first of them, with one line for each repetition. A change that is real moves
# all of a side's lines.

# %%
top = ranked[ranked.statistic != "mean"].iloc[0]
_, ax = plt.subplots(figsize=(8, 3.5))
for name, side, variant, colour in (
    ("base", base, top.variant, "#0072b2"),
    ("new", new, top.new_variant, "#d55e00"),
):
    found = side.histogram(
        experiment=top.experiment, variant=variant, case=top.case, metric=top.metric
    )
    for number, (_, repetition) in enumerate(found.groupby("run")):
        share = repetition["count"][::-1].cumsum()[::-1] / repetition["count"].sum()
        label = None if number else f"{name}: {variant}"
        ax.step(repetition.value, share, ".-", color=colour, alpha=0.7, label=label)
ax.set(yscale="log", xlabel=top.unit, ylabel="share of samples ≥ x")
ax.set_title(f"{top.experiment}: {top.case} {top.metric} on {new.manifest.board.name}")
ax.legend()
plt.show()
