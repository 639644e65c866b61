"""Submissions from the queue to their results, and the quota."""
