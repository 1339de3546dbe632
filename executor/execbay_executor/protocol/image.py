"""The mounts of the container that looks at a workspace's own image before the supervisor starts."""

# The whole of the files volume, which leaves the image's own /root in sight.
VOLUME = "/run/execbay/volume"
# Also mounted in `shell`.
FINDINGS_FOLDER = "/run/execbay/image"
VARIABLES_FILE = f"{FINDINGS_FOLDER}/variables.json"
