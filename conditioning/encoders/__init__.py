"""One file per model family, on one graph builder."""
