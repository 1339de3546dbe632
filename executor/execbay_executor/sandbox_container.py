"""Puts the sandbox's parts together."""

from execbay_executor.commands.runner import Runner
from execbay_executor.commands.watchdog import Watchdog
from execbay_executor.jail import agents
from execbay_executor.jail.connections import Connections
from execbay_executor.jail.jails import Jails
from execbay_executor.jail.job_queue import JobQueue
from execbay_executor.protocol.calls.sandbox import (
    ConfigureSandbox,
    DescribeSandbox,
    ListJails,
    OpenConnection,
    PeekJail,
    RunJail,
    ServeAgent,
    SteerJail,
    TakeTurn,
)
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.server.activity import Activity
from execbay_executor.server.routes import C, Handler, Route, route
from execbay_executor.system import kernel
from execbay_executor.system.memory import Memory


def routes(runner: Runner, watchdog: Watchdog, memory: Memory, activity: Activity) -> list[Route]:
    jails = Jails(runner, watchdog, memory, activity)
    connections = Connections(jails.around)
    is_configured = False

    async def configure(request: ConfigureSandbox, channel: Channel) -> None:
        nonlocal is_configured
        jails.around.proxy, jails.around.proxy_command = request.proxy, request.proxy_command
        jails.around.certificates = tuple(request.certificates or ())
        watchdog.limit_processes(request.max_processes)
        connections.restrict(request.closed, request.refusal)
        failure = await jails.probe() if request.jails else None
        is_configured = True
        await channel.send_message({"failure": failure, "gvisor": kernel.is_gvisor()})

    def once_configured(handler: Handler[C]) -> Handler[C]:
        async def guarded(request: C, channel: Channel) -> None:
            if not is_configured:
                raise RefusalError(Refusal.EXECUTOR_NOT_READY, "The sandbox container is being set up.")
            await handler(request, channel)

        return guarded

    work = [
        route(TakeTurn, JobQueue(activity).take),
        route(OpenConnection, connections.open),
        route(RunJail, activity.counting(jails.run)),
        route(SteerJail, jails.steer),
        route(ListJails, jails.shown.list),
        route(PeekJail, jails.shown.peek),
        route(ServeAgent, agents.serve),
        route(DescribeSandbox, jails.describe),
    ]
    return [
        route(ConfigureSandbox, configure),
        *(Route(call, once_configured(handler)) for call, handler in work),
    ]
