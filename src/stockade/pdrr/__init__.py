"""One analysis a stage, each returning plain result records."""
