"""What the API knows of the cluster, and how it changes it."""
