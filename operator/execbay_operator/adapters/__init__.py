"""What reads the cluster, calls supervisors and keeps the SSH Service."""
