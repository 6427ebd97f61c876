"""Measures how much the tests see: coverage, and mutants of the RTL."""
