"""Enforces NetworkPolicy on the local cluster's node, with nftables. It is test equipment only."""
