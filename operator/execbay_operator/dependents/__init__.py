"""The passes over what belongs to a Workspace: links, access requests, targets, jobs and SSH sessions."""
