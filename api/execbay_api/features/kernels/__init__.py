"""Code that runs in the Jupyter kernels of images/interpreter."""
