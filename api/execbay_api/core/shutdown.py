"""Set when this replica is about to go, so that long waits end early."""

import asyncio

shutting_down = asyncio.Event()
