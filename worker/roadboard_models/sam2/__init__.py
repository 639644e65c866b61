"""The models that are built on SAM 2."""
