"""Unmodified programs on any variant: what ``futexlab run`` and ``applications`` share."""
