"""Bounded readers of archives, PNG and protobuf, and run-length images."""
