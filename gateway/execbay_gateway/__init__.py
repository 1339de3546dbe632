"""The way out for workspaces with an allow-list or a fixed address: Squid, and the judge that it asks.

Workspaces connect to the *entrance*. It hands the requests of one with a fixed address to that address's
*exit*, a second Squid on the node that holds the address, which judges them again.
"""
