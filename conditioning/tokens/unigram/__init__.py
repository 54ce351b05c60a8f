"""A Unigram tokenizer in Numba, which stands in for an engine on large batches."""
