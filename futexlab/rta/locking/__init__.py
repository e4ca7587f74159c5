"""Tasks that are pinned to CPUs and share locks. See docs/schedulability.md."""
