"""Speed and memory. Run `make benchmark`."""
