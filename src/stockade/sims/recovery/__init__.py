"""Outages, vulnerabilities and exploits in continuous time, and the staff who deal with them."""
