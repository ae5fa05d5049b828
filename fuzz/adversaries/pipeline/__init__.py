"""The search for holes in the pipeline: ways in which a gate's rejection does not stop a merge."""
