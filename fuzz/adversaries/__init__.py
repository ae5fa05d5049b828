"""Those who propose candidates. Only the judge decides what a candidate is."""
