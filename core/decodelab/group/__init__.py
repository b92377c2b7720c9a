"""Tests of several subjects' scores."""
