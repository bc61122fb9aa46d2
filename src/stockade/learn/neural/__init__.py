"""Learners in JAX. Nothing outside this package imports it."""
