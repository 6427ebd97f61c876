"""Formal proofs of the RTL, with SymbiYosys."""
