"""Cutting text where a speaker would pause, whole or as it arrives."""
