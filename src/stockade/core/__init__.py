"""What every layer shares: errors, files, random streams, compilation and the batch driver."""
