"""An operator's plan for a stuck deletion, and carrying it out."""
