"""Metrics that take arrays batch by batch, for a validation loop."""
