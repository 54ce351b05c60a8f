"""Text to ids: the Tokenizer, an adapter per engine, and padding."""
