"""A path turns a block of regions into decision values. The general one is plain; the others are fast."""
