# %% [markdown]
# # A paper's table from the samples
#
# This rebuilds the uncontended half of Table 1 of Spliet et al., "Fast on Average, Predictable
# in the Worst Case", from a run of `lock-overhead`, and sets its reductions beside the paper's.

# %%
import os

import pandas as pd
from IPython.display import display

import futexlab
from futexlab.experiments.spliet import published

run = futexlab.load(os.environ.get("FUTEXLAB_RUN", "../results/latest"))
run.experiment("lock-overhead")  # Says what the run has instead, if it lacks this one.
manifest = run.manifest
print(f"{manifest.board.name}, kernel {manifest.kernel.release}, in {manifest.unit}")

# %% [markdown]
# `summary` has one row for each series, over all of its samples.

# %%
rows = run.summary.query(
    "experiment == 'lock-overhead' and case == 'uncontended' and metric in ('lock', 'unlock')"
)
table = rows.pivot(index="variant", columns="metric", values=["mean", "p99", "max"])
display(table.swaplevel(axis=1).sort_index(axis=1, level=0, sort_remaining=False).round(1))

# %% [markdown]
# The paper counted cycles on a Cortex-A9, so only ratios compare. Each deferred-update protocol
# is set against the same baseline as in the paper. An unlock that ends a deferred preemption has
# a case of its own, and counts as uncontended here.

# %%
free = run.summary.query("experiment == 'lock-overhead' and case in ('uncontended', 'deferred')")
sums = (
    free.assign(total=free["mean"] * free["n"]).groupby(["variant", "metric"])[["total", "n"]].sum()
)
mean = sums["total"] / sums["n"]
reductions = []
for variant, operation in mean.index:
    baseline = published.baseline(variant)
    if variant in published.DEFERRED_UPDATE and (baseline, operation) in mean.index:
        new, old = (
            published.overhead(name, "uncontended", operation, "avg")
            for name in (variant, baseline)
        )
        here = 1 - mean[variant, operation] / mean[baseline, operation]
        reductions.append((variant, operation, baseline, 100 * here, 100 * (1 - new / old)))
columns = ["variant", "operation", "baseline", "% less here", "% less in the paper"]
display(pd.DataFrame(reductions, columns=columns).round(1))

# %% [markdown]
# The report's own tables are frames too. They compare equal numbers of samples, as the paper
# does, so their figures can differ a little from those above.

# %%
for frame in run.tables("lock-overhead").values():
    source = "published" if frame.attrs["published"] else "measured"
    print(f"{frame.attrs['title']} ({source}, in {frame.attrs['unit']})")
    display(frame.round(1))
