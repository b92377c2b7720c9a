"""The largest inputs that are accepted. Each is far above what a study needs; docs/data.md lists them."""

MAX_FILES = 50_000
MAX_TOTAL_BYTES = 100 * 2**30
MAX_TABLE_BYTES = 20 * 2**20
MAX_GRID_VOXELS = 400**3
MAX_DATASET_VALUES = 2 * 10**9
MAX_CLASSES = 200
MAX_ANALYSIS_SAMPLES = 5_000
MAX_SPHERE_VOXELS = 20_000
MAX_ROIS = 5_000
MAX_MEASURE_VALUES = 50_000_000
