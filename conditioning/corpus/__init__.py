"""Corpora: rows from users' files in, shards out."""
