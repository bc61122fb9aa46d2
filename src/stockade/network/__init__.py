"""The network model, its files, and the networks that ship with the package."""
