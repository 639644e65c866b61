"""The models that are built on Mask2Former."""
