"""The stand-in URLs: plain HTTP comes in from a workspace, and leaves with a token over TLS.

It leaves through the entrance's own Squid, so closed ranges, fixed addresses and upstream proxies are
applied where they are for all other traffic.
"""
