"""A reader for each format. Each lists a subject's samples, and `stacking` reads their voxels."""
