"""Fixed addresses: who holds which, and what each provider needs in order to use one."""
