"""Segmentation and tracking quality: the kernels and reports that the panoptic and step tracks share."""
