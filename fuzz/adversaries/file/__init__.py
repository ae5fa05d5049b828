"""`--candidates FILE`: the candidates that a user brings."""
