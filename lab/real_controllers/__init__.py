"""The lab with the real managers of Cluster API and the OpenStack provider."""
