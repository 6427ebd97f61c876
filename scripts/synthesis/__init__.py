"""Synthesis, place and route of the NIC, behind scripts/synth."""
