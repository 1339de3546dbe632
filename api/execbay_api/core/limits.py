from execbay_executor.protocol.limits import MIB

# Of a request that is not a file's content.
BODY_BYTES = 4 * MIB
