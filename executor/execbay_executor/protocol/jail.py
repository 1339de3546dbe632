"""What both ends know about jails.

On a `jail.run` channel the caller sends standard input as it is. The supervisor sends blocks, each of which
starts with one of the three marks below.
"""

STDOUT, STDERR, ENDING = b"O", b"E", b"X"

# The user and the group of the `sandbox` container, and so of every jail.
JAIL_USER = 65534

WORK = "/work"
SECRETS_FOLDER = "/run/secrets"
AGENT_SOCKET = "/run/ssh-agent"
# In the container, a folder for the sockets of all jails.
AGENTS_FOLDER = "/run/agents"
AGENT_MESSAGE_BYTES = 256 * 1024

JAILS = 32
RUNNING_JOBS = 8
QUEUED_JOBS = 32
