"""Waymo's 2D video panoptic segmentation challenge, ranked by wSTQ."""
