"""The mounts of the container that first looks at a workspace's own image, and how images compare."""

# The files volume's folders are in here, which leaves the image's own /root in sight.
VOLUME = "/run/execbay/volume"
# Also mounted in `shell`.
FINDINGS_FOLDER = "/run/execbay/image"
VARIABLES_FILE = f"{FINDINGS_FOLDER}/variables.json"


def name_of(image: str) -> str:
    return image.partition("@")[0]


def repository_of(image: str) -> str:
    name, _, tag = name_of(image).rpartition(":")
    return name if name and "/" not in tag else name_of(image)


def is_same_image(one: str, other: str) -> bool:
    """By digest where both references have one, and else by name."""
    (name, _, digest), (other_name, _, other_digest) = one.partition("@"), other.partition("@")
    return digest == other_digest if digest and other_digest else name == other_name
