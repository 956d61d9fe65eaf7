"""The deletion of a node group or a cluster."""
