"""Direct SSH into the jail. The gateway is a process of its own: `python -m execbay_api.ssh`."""
