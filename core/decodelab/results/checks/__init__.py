"""What helps to judge a finished result: its controls, each sample by itself, and flags."""
