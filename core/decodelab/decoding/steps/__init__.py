"""What is done to the patterns inside each fold, before the model sees them."""
