"""Which files and tests a team meant its gates to cover. It reads the repository, and runs nothing."""
