"""WebDAV (RFC 4918, classes 1 and 2) onto the files.

WsgiDAV, the one maintained library, does not fit: it blocks a thread for each transfer, asks about files one
at a time, builds a listing whole in memory, and takes names to be text.
"""
