"""What the counting knows of each architecture, in one file for each."""
