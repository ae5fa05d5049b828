"""What proposes candidates, one folder each. `chosen.py` lists them. Only the judge decides."""
