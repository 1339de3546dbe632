"""What all HTTP routes share: base URLs, authentication, limits on bodies, and errors."""
