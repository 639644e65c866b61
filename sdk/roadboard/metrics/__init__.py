"""What all metrics share: their type, weighted means and confidence intervals."""
