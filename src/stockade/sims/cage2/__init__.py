"""CAGE Challenge 2 (Kiely, Bowman, Standen and Moir, 2023), written from how its simulator, CybORG, behaves."""
