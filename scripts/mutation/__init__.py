"""Plants faults in the RTL, to measure what the tests catch."""
