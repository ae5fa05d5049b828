"""What is known of each tool. One data file for each."""
