"""Attackers moving through a network."""
