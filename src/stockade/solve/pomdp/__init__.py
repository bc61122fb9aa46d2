"""Partially observable Markov decision processes, solved between two bounds."""
