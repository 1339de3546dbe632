"""An account's workspaces: made from a template, inside its limits."""
