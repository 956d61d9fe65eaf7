"""What a poll costs, with upstream alone and with the package."""
