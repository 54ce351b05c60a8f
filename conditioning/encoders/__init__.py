"""One file for each family of models, and the table of them in `families`."""
