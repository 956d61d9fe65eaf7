"""``repair``: finishing the operations of Magnum's clusters."""
