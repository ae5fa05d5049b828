"""Reading shell scripts and commands, without running them."""
