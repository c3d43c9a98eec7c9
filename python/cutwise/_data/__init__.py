"""From what users pass to what the kernels read."""
