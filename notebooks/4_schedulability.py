# %% [markdown]
# # Do the fast paths buy any schedulability?
#
# This takes a run of `schedulability`, which measures each variant's worst overheads and then
# analyses seeded random task sets with them.

# %%
import os

import matplotlib.pyplot as plt
from IPython.display import display

import futexlab

run = futexlab.load(os.environ.get("FUTEXLAB_RUN", "../results/latest"))
tables = run.tables("schedulability")
manifest = run.manifest
print(f"{manifest.board.label}, kernel {manifest.kernel.release}, counting {manifest.unit}")

# %% [markdown]
# A bound charges every call its slowest path, and every job its release. The table is in ms.

# %%
display(tables["overheads"].set_index("variant"))

# %% [markdown]
# The share of sets that can be guaranteed. MPCP and FMLP+ have sets on four CPUs, and the other
# protocols sets on one, so compare within those two groups.

# %%
overall = tables["overall"].set_index("variant")
by_load = tables["by-load"].set_index("load")
protocols = overall.groupby("protocol", sort=False).groups
_, axes = plt.subplots(1, len(protocols), figsize=(12, 3), sharey=True, squeeze=False)
for ax, (protocol, variants) in zip(axes[0], protocols.items(), strict=True):
    by_load[list(variants)].plot(ax=ax, title=protocol, xlabel="load of each CPU (%)")
axes[0, 0].set_ylabel("schedulable sets (%)")
plt.show()

# %% [markdown]
# What the overheads cost each variant, in percentage points, and how much of that it would win
# back if its locks were never contended.

# %%
lost = overall["without overheads"] - overall["with overheads"]
display(overall.assign(lost=lost, contention=overall["if uncontended"] - overall["with overheads"]))

# %% [markdown]
# Each fast path against the best variant of its protocol that has none, on the same sets. A gain
# inside its interval may be chance. For your own set, use `futexlab rta --overheads RUN FILE`.

# %%
if "fast-paths" in tables:
    gains = tables["fast-paths"].set_index("variant")
    display(gains.assign(beyond_chance=gains["gain"].abs() > gains["±"]))
