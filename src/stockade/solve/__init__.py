"""Exact and bounded solvers."""
