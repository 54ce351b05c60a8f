"""Text to phonemes, on espeak-ng."""
