"""WorkspacePools: keeping warm pods, and handing each to one Workspace."""
