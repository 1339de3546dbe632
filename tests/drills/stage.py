"""The accounts, workspaces and secrets of a drill, with all kinds of traffic flowing."""

import contextlib
import secrets
import tempfile
from pathlib import Path

from tests.cluster import accounts, previews, token_server, vault
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok
from tests.cluster.ssh_login import Login
from tests.cluster.workspaces import BUSYBOX, Workspace
from tests.drills import account_traffic, checks, network_traffic
from tests.drills.hiding_places import CONTROLS, HidingPlaces
from tests.drills.network_traffic import MAX_USES, PORT
from tests.drills.traffic import LOSSES, LargeFiles, Scene, Traffic, basics
from tests.waiting import eventually

# Its budget outlasts any drill.
PLAN = "pro"
# Callers hang up while they send or fetch this file of the steady workspace.
KEPT_PATH, KEPT_CONTENT = "kept", bytes(range(256)) * 40_000


class Stage:
    """Three workspaces. The pod of `steady` lives through all faults, and so does one API replica.

    The pods of `fragile`, which has a small disk, and of `saved`, whose snapshots are taken, are ended.
    """

    def __init__(self, stack, findings):
        self.findings = findings
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._server = stack.enter_context(token_server.running(self._folder))
        self._tokens = {
            name: self._server.new_token() for name in ("counted", "single", "uncounted", "jailed")
        }
        self._refs = stack.enter_context(vault.secret(self._tokens))
        self._make(stack.enter_context(accounts.made()))
        self.spared_replica = cluster.component_pods("api")[0]["metadata"]["name"]
        self._plan_traffic()

    def _stand_ins(self, **grants):
        refs = {name: getattr(self._refs, name) for name in grants}
        permissions = ["exec", "files", "executor.run", "ports", "snapshots"]
        granted = [{"ref": refs[name], **grant} for name, grant in grants.items()]
        return {
            "caBundle": self._server.authority,
            "secrets": [
                {"ref": ref, "kind": "Value" if name == "jailed" else "Header"} for name, ref in refs.items()
            ],
            "keys": [{"name": "agent", "permissions": permissions, "secrets": granted}],
            "credentials": [
                {
                    "name": name,
                    "url": f"{self._server.url}/api/{name}",
                    "headers": {"Authorization": f"Bearer ${{{ref}}}"},
                    "env": name.upper(),
                }
                for name, ref in refs.items()
                if name != "jailed"
            ],
        }

    def _make(self, maker):
        self.account = maker.account(
            plan=PLAN,
            templates=[maker.template(workspace=self._stand_ins(uncounted={}))],
            limits={"snapshots": account_traffic.SNAPSHOT_LIMIT},
        )
        maker.at_the_end(self._remove_snapshots)
        self.full_account = maker.account(
            templates=[maker.template(workspace=accounts.POD_FREE)],
            limits={"workspaces": account_traffic.WORKSPACE_LIMIT},
        )
        self.steady, self.fragile = (
            Workspace(f"{each}-{secrets.token_hex(3)}") for each in ("steady", "fragile")
        )
        for workspace in (self.steady, self.fragile):
            maker.at_the_end(workspace.remove_all)
        many = {"maxUses": MAX_USES}
        self.steady.apply(
            account=self.account.name,
            start="OnDemand",
            # It bears most of the traffic, and on a busy node the request is all that it gets.
            resources={"requests": {"cpu": "400m"}},
            **self._stand_ins(counted=many, single={"maxUses": 1}, jailed=many),
        )
        small_disk = {"storageClassName": "bounded", "size": "48Mi"}
        self.fragile.apply(image=BUSYBOX, plan=PLAN, start="OnDemand", storage=small_disk)
        self.saved = Workspace(self.account.create(name=f"saved-{secrets.token_hex(3)}")["name"])
        self.fragile.agent().sh("true")
        self.agent = self.steady.agent()
        self.agent.sh("true")
        ok(self.agent.put(f"files/{KEPT_PATH}", content=KEPT_CONTENT))
        ok(self.agent.put("files/echo.py", content=network_traffic.ECHO_SERVER))
        previews.serve(self.agent, "python echo.py", PORT)

    def _remove_snapshots(self):
        selector = f"--selector=execbay.dev/account={self.account.name}"
        cluster.kubectl("delete", "workspacesnapshots", selector, "--wait=false")

    def _plan_traffic(self):
        steady, fragile = self.steady.credentials(), self.fragile.credentials()
        account, full = self.account.credentials(), self.full_account.credentials()
        # Of a token, the part that URL and JSON encodings leave as it is.
        marked = {f"the token {name}": token[5:-2] for name, token in self._tokens.items()}
        keys = {"steady": steady, "fragile": fragile, "the account": account, "the full account": full}
        marked |= {f"the key of {name}": key[-24:] for name, (_, key) in keys.items()}
        self.scene = scene = Scene(self.findings, marked, CONTROLS)
        self.hiding_places = HidingPlaces(scene, self.account)
        self.on_steady = basics(scene, "steady", steady)
        self.on_fragile = basics(scene, "fragile", fragile, LOSSES | {"disk_full"})
        self.files_and_commands = [
            flow for both in (self.on_steady, self.on_fragile) for flow in (both.files, both.commands)
        ]
        flows = [
            *vars(self.on_steady).values(),
            *vars(self.on_fragile).values(),
            LargeFiles(scene, "steady", steady),
            network_traffic.Previews(scene, "steady", steady),
            network_traffic.Forwards(scene, "steady", steady),
            network_traffic.Credentials(scene, "steady", steady, self._server),
            network_traffic.Jobs(scene, "steady", steady, self._refs.jailed),
            network_traffic.Logins(scene, "steady", steady, Login(self.agent, self._folder)),
            account_traffic.Hours(scene, "steady", account, self.on_steady.commands, self.steady.name),
            account_traffic.Creations(scene, "account", full),
            account_traffic.Snapshots(
                scene, "saved", account, self.saved.name, self.hiding_places.search_store
            ),
        ]
        self.traffic = Traffic(self.findings, flows)

    def await_calls(self):
        """With two rounds of each, one has begun after this call."""
        goals = {flow: flow.rounds + 2 for flow in self.files_and_commands}
        eventually(lambda: not [flow.name for flow, goal in goals.items() if flow.rounds < goal], 400)

    def await_any_call(self):
        def rounds():
            return sum(flow.rounds for flow in self.files_and_commands)

        before = rounds()
        eventually(lambda: rounds() > before, 180)

    def last_look(self):
        with self.on_steady.files.connect() as client:
            self.findings.judge(
                checks.BYTES, KEPT_PATH, checks.changed(KEPT_CONTENT, client.files.read(KEPT_PATH))
            )
        self.hiding_places.search_what_passes()
        self.hiding_places.search_what_stays([self.steady, self.fragile, self.saved])
        self.findings.judge(checks.SECRETS, "the drill", self.scene.seeker.blind())


@contextlib.contextmanager
def staged(findings):
    with contextlib.ExitStack() as stack:
        stage = Stage(stack, findings)
        with stage.traffic.flowing():
            stage.await_calls()
            yield stage
        stage.last_look()
