"""What a supervisor can be asked. Each container imports only the modules whose calls it serves.

Both ends may be of another release. So a field is never renamed or dropped, and a new one is `newer`.
"""
