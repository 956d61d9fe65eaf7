"""The loop that observes, decides and applies, with its gate and lock."""
