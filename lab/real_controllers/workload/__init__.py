"""What stands in for the clusters that the real managers make."""
