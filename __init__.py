"""Mutation testing for a whole CI: find wrong changes that pass every gate."""
