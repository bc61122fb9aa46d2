"""From scans and tables to a network file. It reads files, and nothing else."""
