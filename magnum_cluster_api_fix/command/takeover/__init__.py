"""The steps that a repair takes in the controllers' place."""
