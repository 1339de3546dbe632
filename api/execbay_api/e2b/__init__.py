"""The door for programs that were written for E2B's SDKs. A sandbox is a workspace of an account."""
