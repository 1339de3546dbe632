"""The parts of hack/lab, one module each, and what they share."""
