"""Python: its syntax, its test runners and the code that operators plant in it."""
