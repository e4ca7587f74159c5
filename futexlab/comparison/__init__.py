"""Whether one set of results is better or worse than another. docs/compare.md has the method."""
