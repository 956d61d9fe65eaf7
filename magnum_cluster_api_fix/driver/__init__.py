"""The overrides on upstream's driver, and the parts of one process."""
