"""The calls that change something. The conductor and command share them."""
