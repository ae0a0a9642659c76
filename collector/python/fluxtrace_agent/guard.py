"""Helpers for the guards that Go writes, which probes see as __flux__."""
