"""Recommendations for a stream of alerts."""
