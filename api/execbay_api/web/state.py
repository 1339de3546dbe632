from starlette.requests import HTTPConnection

from execbay_api.services import Services


def services_of(request: HTTPConnection) -> Services:
    services: Services = request.scope["state"]["services"]
    return services
