"""What CI systems run, read from their files. One module for each system."""
