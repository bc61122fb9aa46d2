"""Speed, memory and long training. A module adds rows by decorating a generator with `harness.benchmark`."""
