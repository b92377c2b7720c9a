"""Statistical tests: p values from null distributions, their correction, and prevalence."""
