"""CAGE Challenge 4 (Kiely et al., 2025), written from the behaviour of its simulator, CybORG."""
