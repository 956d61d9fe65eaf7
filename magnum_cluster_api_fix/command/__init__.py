"""The operator's command. Nothing outside this folder imports it."""
