"""Every route of the API, and which principals it lets in. test_routes.py tries each with each.

A new door adds its routes here, as `METHOD,METHOD path`, under those whom they are for.
"""

from typing import NamedTuple

OWNER, VIEWER, STRANGER = "an Owner", "a Viewer", "another account's Owner"
ACCOUNT_KEY, WORKSPACE_KEY, TOKEN = "an account's key", "a workspace's key", "an OAuth token"
NOBODY = "no credential"
PRINCIPALS = (OWNER, VIEWER, STRANGER, ACCOUNT_KEY, WORKSPACE_KEY, TOKEN, NOBODY)

KEYS, MEMBERS = {ACCOUNT_KEY, WORKSPACE_KEY}, {OWNER, VIEWER}
# Where a credential makes no difference.
OPEN = None

# What a route's path is put behind.
ROOT, BASE = "publicURL", "the workspace's URL"


class Route(NamedTuple):
    place: str
    method: str
    path: str
    admitted: frozenset[str] | None

    def __str__(self):
        return f"{self.method} {self.path} at {self.place}"


def routes(place, admitted, lines, prefix=""):
    return [
        Route(place, method, prefix + path.removeprefix("."), admitted and frozenset(admitted))
        for methods, path in map(str.split, lines.strip().splitlines())
        for method in methods.split(",")
    ]


EXECUTOR = "/api/v1/projects/{project_id}/executor"
ACCOUNT = "/console/accounts/{namespace}/{account}"

# fmt: off
REST = [
    *routes(BASE, KEYS, """
        POST,DELETE /v1/exec
        GET /v1/sessions
        GET,DELETE /v1/sessions/{id}
        GET /v1/sessions/{id}/stream
        POST /v1/sessions/{id}/input
        GET,PUT /v1/fs
        GET,POST,PUT /v1/archive
        POST /v1/checksums
        POST /v1/restart
        POST /v1/reset
        GET,POST /v1/snapshots
        GET,DELETE /v1/snapshots/{name}
        POST /v1/snapshots/{name}/restore
        GET,POST /v1/links
        DELETE /v1/links/{id}
        GET,POST /v1/ports
        DELETE /v1/ports/{id}
        GET /v1/forward/{port}
        GET /v1/me
        POST /api/v1/projects/{project_id}/access-requests
        GET /api/v1/access-requests
    """),
    *routes(BASE, KEYS, prefix=EXECUTOR, lines="""
        GET /sandbox
        POST /run
        POST /ssh-run
        GET /jobs
        GET,DELETE /jobs/{job_id}
        GET /targets
        GET,POST /ssh-access
        DELETE /ssh-access/{session_id}
    """),
    *routes(BASE, {OWNER}, prefix=EXECUTOR, lines="""
        POST /targets
        DELETE /targets/{target_id}
    """),
    *routes(BASE, KEYS | {OWNER}, """
        GET,HEAD,PUT,POST,PATCH,DELETE /files/{path:path}
        GET,HEAD /{path:path}
    """),
    *routes(ROOT, {ACCOUNT_KEY}, """
        GET,POST,DELETE /v1/workspaces
        GET,PATCH,DELETE /v1/workspaces/{name}
        POST /v1/workspaces/{name}/start
        POST /v1/workspaces/{name}/stop
        POST /v1/workspaces/{name}/fork
        GET /v1/account
        GET /v1/usage
    """),
    *routes(BASE, OPEN, """
        GET,HEAD /v1/links/{id}/{token}/{file_name}
        GET,HEAD /health
        GET /api/alive
        GET,HEAD /agent
        GET,HEAD /agent/full
        GET /openapi.json
        GET /docs
        GET /static
        GET /static/reference
    """),
]

WEBDAV = [
    *routes(BASE, KEYS, """
        PROPFIND /dav
        COPY,DELETE,GET,HEAD,LOCK,MKCOL,MOVE,PROPFIND,PROPPATCH,PUT,UNLOCK /dav/{path:path}
    """),
    *routes(BASE, OPEN, """
        OPTIONS /dav
        OPTIONS /dav/{path:path}
    """),
]

MCP = [
    *routes(BASE, KEYS | {TOKEN}, "POST /mcp"),
    *routes(ROOT, KEYS, "POST /mcp"),
    *routes(BASE, {OWNER}, "GET,POST /console/connect"),
    *routes(BASE, OPEN, "POST /console/connect/sign-in"),
    *routes(ROOT, OPEN, """
        GET,HEAD,OPTIONS /.well-known/oauth-authorization-server
        GET,HEAD,OPTIONS /.well-known/oauth-protected-resource
        GET,HEAD,OPTIONS /.well-known/oauth-protected-resource/mcp
        GET,HEAD,OPTIONS /.well-known/oauth-protected-resource/w/{namespace}/{name}/mcp
        OPTIONS,POST /api/oauth/register
        OPTIONS,POST /api/oauth/token
        OPTIONS,POST /api/oauth/revoke
    """),
]

SIGNING_IN = [
    *routes(ROOT, OPEN, """
        GET,POST /console/sign-in
        GET /console/sign-in/start
        GET /console/sign-in/callback
        GET /console/sign-in/workspace
        POST /console/sign-out
    """),
    *routes(BASE, OPEN, """
        POST /console/sign-in
        POST /api/browser/sign-in
        POST /console/sign-out
        POST /api/browser/sign-out
        POST /api/browser/ports/{id}
    """),
    *routes(ROOT, {OWNER}, "GET,POST /console/password"),
    *routes(BASE, {OWNER}, """
        GET,POST /console/password
        GET,POST /api/browser/password
        GET /api/browser/ports/{id}
    """),
]

FILE_BROWSER = [
    *routes(BASE, {OWNER}, "GET /"),
    *routes(BASE, KEYS | {OWNER}, """
        GET /api/browser/image/{path:path}
        POST /api/browser/share
        DELETE /api/browser/share/{id}
    """),
]

FLEET_CONSOLE = [
    *routes(ROOT, MEMBERS | {STRANGER}, """
        GET /console
        GET /console/
    """),
    *routes(ROOT, MEMBERS, prefix=ACCOUNT, lines="""
        GET .
        GET /inbox
        GET /usage
        GET /usage.csv
        GET /access
    """),
    *routes(ROOT, {OWNER}, prefix=ACCOUNT, lines="""
        POST /workspaces
        POST /workspaces/{action}
        POST /keys
        POST /keys/{name}/revoke
        POST /clients/{workspace}/{name}/revoke
        POST /sessions/{name}/revoke
    """),
]

WORKSPACE_CONSOLE = [
    *routes(BASE, MEMBERS, prefix="/console", lines="""
        GET .
        GET /
        GET /activity
        GET /jobs
        GET /snapshots
        GET /targets
    """),
    *routes(BASE, {OWNER}, prefix="/console", lines="""
        POST /start
        POST /stop
        POST /suspend
        POST /resume
        POST /requests/{name}/approve
        POST /requests/{name}/deny
        POST /keys/{name}/replace
        POST /links/{name}/revoke
        POST /ports/{name}/revoke
        POST /clients/{name}/revoke
        POST /sessions/{name}/end
        GET /commands/{name}
        GET /jobs/{name}
        GET /ssh/{name}
        POST /activity/mount
        GET /terminal
        POST /terminals
        POST /terminals/{name}/close
        GET /terminals/{name}/socket
        POST /snapshots
        POST /snapshots/{name}/restore
        POST /snapshots/{name}/delete
        POST /snapshots/{name}/fork
        POST /fork
        GET /hosts
        POST /hosts/accept
        POST /pins/forget
        POST /targets
        POST /targets/{name}/remove
    """),
]
# fmt: on

TABLE = [*REST, *WEBDAV, *MCP, *SIGNING_IN, *FILE_BROWSER, *FLEET_CONSOLE, *WORKSPACE_CONSOLE]
