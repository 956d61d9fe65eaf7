"""What tools/run is made of. It needs only the standard library."""
