"""What is under test: the suite format, example suites and the packaged gates."""
