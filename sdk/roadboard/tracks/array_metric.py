"""What the metrics from arrays share."""
