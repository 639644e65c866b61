"""A split's frames, ground truth and camera images."""
