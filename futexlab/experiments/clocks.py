"""What a report says of an emulated board's clock."""

SIDE_BY_SIDE = """

This board's CPUs are emulated. Each has a time of its own, at one instruction a nanosecond, so \
they work side by side and keep within about a microsecond of each other. They have no caches or \
bus to compete for."""
