"""Live processes: commands and terminals whose output is pushed as it comes."""
