"""``leftovers``: what dead clusters have left, and living ones have lost."""
