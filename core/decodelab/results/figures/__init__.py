"""Plotly figures. They set no colour for text or background, so that they suit a light page and a dark one."""
