"""The sizes and counts that both ends of a stream hold each other to."""

KIB = 1024
MIB = 1024 * KIB

FRAME_BYTES = 256 * KIB
WINDOW_BYTES = 2 * MIB
MESSAGE_BYTES = 8 * MIB
CHANNELS = 1024

PAGE_BYTES = 256 * KIB
RING_BYTES = 4 * MIB
INPUT_BYTES = 4 * MIB
RUNNING_COMMANDS = 16
RECORDS = 64
# Of the output of ended commands, on the volume.
KEPT_BYTES = 64 * MIB
# What an owner sees of a command's text, and of the end of its output.
TEXT_BYTES = 64 * KIB
TAIL_BYTES = 64 * KIB

# The most bytes of one UTF-8 character that can lie before a page's first byte.
LEAD_BYTES = 3

# A file up to this size comes with its description, so that reading it is one round trip.
INLINE_BYTES = 256 * KIB
LISTING_ENTRIES = 5000
# Of one file, and of all that one call reads.
CHECKSUM_FILE_BYTES = 8 * MIB
CHECKSUM_CALL_BYTES = 128 * MIB
PROPERTY_BYTES = 3 * KIB

# Kubernetes sets these to the container's limits, in bytes and in whole cores, which gVisor's cgroups hide.
MEMORY_VARIABLE, CORES_VARIABLE = "EXECBAY_MEMORY_LIMIT", "EXECBAY_CPU_LIMIT"
