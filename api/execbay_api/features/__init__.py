"""Each feature, once. It takes a Caller, and knows nothing of the door that the call came through."""
