"""Normalisation and splitting: str in, str out."""
