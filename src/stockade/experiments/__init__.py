"""Statistics over episodes and seeds."""
