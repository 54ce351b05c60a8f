"""From a source to a model: which files, which engine, which runner."""
