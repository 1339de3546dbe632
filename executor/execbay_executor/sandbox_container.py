"""Puts the sandbox's parts together."""

from execbay_executor.commands.runner import Runner
from execbay_executor.commands.watchdog import Watchdog
from execbay_executor.jail import agents
from execbay_executor.jail.connections import Connections
from execbay_executor.jail.jails import Jails
from execbay_executor.jail.job_queue import JobQueue
from execbay_executor.protocol.channels import Channel, Message
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.server.activity import Activity
from execbay_executor.server.streams import Handler
from execbay_executor.system.memory import Memory


def handlers(runner: Runner, watchdog: Watchdog, memory: Memory, activity: Activity) -> dict[str, Handler]:
    jails = Jails(runner, watchdog, memory, activity)
    connections = Connections(jails.around)
    is_configured = False

    async def configure(request: Message, channel: Channel) -> None:
        nonlocal is_configured
        jails.around.proxy, jails.around.proxy_command = request.get("proxy"), request.get("proxy_command")
        watchdog.max_processes = request["max_processes"]
        connections.restrict(request["closed"], request["refusal"])
        failure = await jails.probe() if request["jails"] else None
        is_configured = True
        await channel.send_message({"failure": failure})

    def once_configured(handler: Handler) -> Handler:
        async def guarded(request: Message, channel: Channel) -> None:
            if not is_configured:
                raise RefusalError(Refusal.EXECUTOR_NOT_READY, "The sandbox container is being set up.")
            await handler(request, channel)

        return guarded

    calls: dict[str, Handler] = {
        "job.turn": JobQueue(activity).take,
        "tcp.open": connections.open,
        "jail.run": activity.counting(jails.run),
        "jail.steer": jails.steer,
        "jail.agent": agents.serve,
        "jail.describe": jails.describe,
    }
    return {"configure": configure} | {kind: once_configured(handler) for kind, handler in calls.items()}
