"""The supervisor's part in the `sandbox` container: jails, the queue of jobs, and outgoing connections."""
