"""What is known of each programming language. One folder for each."""
