"""Scaling, models and measures: from patterns to scores."""
