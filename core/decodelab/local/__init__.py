"""What the command line and Python scripts call: the work of the server and its workers, on this computer."""
