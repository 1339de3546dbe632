"""One module for each command in hack/."""
