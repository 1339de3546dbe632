import logging
import socket

import uvicorn

from execbay_api.app import build_app
from execbay_api.settings import Settings

# Longer than a load balancer keeps an idle connection, or it would send a request as we close.
_KEEP_ALIVE_SECONDS = 620
# After SIGTERM: serve on until the Service has dropped this pod, then finish the calls in hand.
_LAME_DUCK_SECONDS = 3
_DRAIN_SECONDS = 50


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s %(message)s")
    settings = Settings()
    both_families = socket.has_dualstack_ipv6()
    listener = socket.create_server(
        ("", settings.http_port),
        family=socket.AF_INET6 if both_families else socket.AF_INET,
        dualstack_ipv6=both_families,
    )
    config = uvicorn.Config(
        build_app(settings),
        loop="uvloop",
        http="httptools",
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_lame_duck=_LAME_DUCK_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main()
