"""The Numba code. Importing its modules is slow, so other modules do so only where they compute."""

# How many regions a kernel solves at once.
WIDTH = 16
