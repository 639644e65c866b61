"""What all metrics share: their type, weighted means and bootstrap intervals."""
