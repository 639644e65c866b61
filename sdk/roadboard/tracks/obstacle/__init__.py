"""Road-obstacle video segmentation: pixel, component and video-consistency metrics."""
