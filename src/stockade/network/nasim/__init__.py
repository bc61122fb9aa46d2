"""NASim scenarios: their files and dialects, the benchmarks, and their meaning as a network."""
