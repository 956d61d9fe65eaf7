# Terraform merges this file into main.tf. A lifecycle block takes no variable.

resource "openstack_containerinfra_cluster_v1" "cluster" {
  lifecycle {
    ignore_changes = [node_count]
  }
}

resource "openstack_containerinfra_nodegroup_v1" "group" {
  lifecycle {
    ignore_changes = [node_count]
  }
}
