"""What a pod takes from the workspace's own image before the volume hides it. Runs as an init container."""
