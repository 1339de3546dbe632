"""The way out of the pod: dialling as the workspace must, and the proof that other ways are closed."""
