"""Who may log in to the jail by SSH."""
