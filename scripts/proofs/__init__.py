"""Formal proofs of the RTL, with Yosys and ABC."""
