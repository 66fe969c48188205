"""The statistics of images that the two sources measure."""
