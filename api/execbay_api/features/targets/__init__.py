"""Outbound SSH: the destinations, their pins, and the connection. The key never leaves this process."""
