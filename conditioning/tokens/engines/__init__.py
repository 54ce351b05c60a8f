"""One adapter for each tokenization library."""
