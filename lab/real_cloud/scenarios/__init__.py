"""The scenarios of ``tools/run cloud``. Add each module to the catalog."""
