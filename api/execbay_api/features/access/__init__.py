"""What an agent asks its owner for."""
