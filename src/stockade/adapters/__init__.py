"""The simulators behind other libraries' interfaces."""
