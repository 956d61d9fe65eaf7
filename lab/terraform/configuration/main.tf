# One cluster and its node groups, as a tenant would write them.
# lab/terraform/settings.py has the variables' values.

terraform {
  required_providers {
    openstack = {
      source = "terraform-provider-openstack/openstack"
    }
  }
}

variable "magnum_url" { type = string }
variable "name" { type = string }
variable "flavor" { type = string }
variable "external_network" { type = string }
variable "template" { type = string }
variable "workers" { type = number }
variable "groups" { type = map(number) }
variable "autoscaler_maximum" { type = number }
variable "update_timeout" { type = string }

variable "templates" {
  type = map(object({ image = string, kube_tag = string }))
}

locals {
  autoscaled = var.autoscaler_maximum != null
  autoscaler_labels = {
    auto_scaling_enabled = "true"
    min_node_count       = "1"
    max_node_count       = tostring(var.autoscaler_maximum)
  }
}

provider "openstack" {
  endpoint_overrides = {
    container-infra = var.magnum_url
  }
}

resource "openstack_containerinfra_clustertemplate_v1" "template" {
  for_each = var.templates

  name                = each.key
  coe                 = "kubernetes"
  image               = each.value.image
  flavor              = var.flavor
  master_flavor       = var.flavor
  external_network_id = var.external_network
  master_lb_enabled   = true
  network_driver      = "calico"
  dns_nameserver      = "192.0.2.53"
  labels = merge(
    { kube_tag = each.value.kube_tag },
    local.autoscaled ? local.autoscaler_labels : {},
  )
}

resource "openstack_containerinfra_cluster_v1" "cluster" {
  name                = var.name
  cluster_template_id = openstack_containerinfra_clustertemplate_v1.template[var.template].id
  master_count        = 1
  node_count          = var.workers

  timeouts {
    create = "10m"
    update = var.update_timeout
    delete = "10m"
  }
}

resource "openstack_containerinfra_nodegroup_v1" "group" {
  for_each = var.groups

  name           = each.key
  cluster_id     = openstack_containerinfra_cluster_v1.cluster.id
  node_count     = each.value
  min_node_count = local.autoscaled ? 1 : null
  max_node_count = var.autoscaler_maximum

  timeouts {
    create = "10m"
    update = var.update_timeout
    delete = "10m"
  }
}
