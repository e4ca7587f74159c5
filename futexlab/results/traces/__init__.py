"""Recording jobs with LTTng, and explaining their worst samples from the traces."""
