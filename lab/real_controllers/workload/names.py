"""Names that the lab's process and the endpoints' process share."""

#: The label that says which cluster a Node or a Pod is in.
CLUSTER = "lab.invalid/cluster"
SYSTEM = "kube-system"
