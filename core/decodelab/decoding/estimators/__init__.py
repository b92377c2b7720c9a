"""Estimators of the general path, where scikit-learn's own do not do quite what the methods are defined as."""
