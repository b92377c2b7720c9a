"""The built-in models: each file has one's settings, its estimator for the general path, and its fast path."""
