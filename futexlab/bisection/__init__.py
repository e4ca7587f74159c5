"""Finding the commit of a kernel's history that changed one series."""
