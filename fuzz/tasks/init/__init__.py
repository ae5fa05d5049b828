"""`init`: trying the drafted gates, and finding the claims that they make."""
