"""Video panoptic segmentation of any data set in KITTI-STEP's encoding, ranked by STQ."""
