"""Patterns with their sample tables: editing, pooling and simulating them."""
