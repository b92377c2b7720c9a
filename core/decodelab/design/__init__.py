"""Which samples train and test in each fold, and the checks of that."""
