"""Estimating patterns from preprocessed time series and their events."""
