"""Studies that run a scenario many times: comparisons, sweeps, capacity and training data."""
