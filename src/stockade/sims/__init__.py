"""Compiled simulators. Each has tables, state, rules, observers and scripted agents."""
