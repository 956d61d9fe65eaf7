"""Every call that changes something. Only the engine imports these."""
