"""How often the 95% intervals hold the truth, on simulated populations of sequences."""
