"""Plumbing that knows nothing of locks: files, processes, text and the terminal."""
