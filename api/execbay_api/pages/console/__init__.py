"""The page from which the owner watches and steers a workspace. No credential of an agent opens it."""
