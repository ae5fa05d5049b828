"""JavaScript and TypeScript: their syntax, their test runners and the code that operators plant."""
