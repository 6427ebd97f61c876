"""Runs a command in a Linux guest whose PCI functions are simulated NICs."""
