"""ViP-DeepLab, with panoramic stitching."""
