"""An agent that speaks plain HTTP, as the contract describes it."""

import base64
from typing import ClassVar

import httpx

from tests.waiting import eventually

# Options of httpx. Without the first, every client spends 30 ms on loading the public authorities.
DIRECT = {"verify": httpx.create_ssl_context(trust_env=False), "trust_env": False}


class Agent(httpx.Client):
    # A fixture closes them after each file. One that was left open would fail whichever test collects it.
    made: ClassVar = []

    def __init__(self, url, key=None, **options):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=90, **(DIRECT | options))
        self.key = key
        self.made.append(self)

    def exec(self, command=None, headers=None, **fields):
        body = fields if command is None else {"command": command, **fields}
        return self.post("v1/exec", json=body, headers=headers)

    def start(self, command=None, **fields):
        return ok(self.exec(command, **{"wait": 0, **fields}))

    def read(self, session, **query):
        return ok(self.get(f"v1/sessions/{session['id']}", params=query))

    def input(self, session, **fields):
        return self.post(f"v1/sessions/{session['id']}/input", json=fields)

    def pages(self, page):
        yield page
        while page["state"] == "running" or page["next_offset"] < page["available_offset"]:
            yield (page := self.read(page, offset=page["next_offset"], wait=20))

    def finish(self, page):
        """The last page, with all of the output as `output` and `bytes`."""
        pages = list(self.pages(page))
        exact = b"".join(base64.b64decode(each["output_base64"]) for each in pages)
        return {**pages[-1], "output": "".join(each["output"] for each in pages), "bytes": exact}

    def run(self, command=None, **fields):
        return self.finish(ok(self.exec(command, **fields)))

    def sh(self, command, **fields):
        result = self.run(command, **fields)
        assert (result["state"], result["exit_code"]) == ("exited", 0), result
        return result["output"].strip()

    def await_output(self, session, text):
        return eventually(lambda: text in (output := self.read(session, wait=1)["output"]) and output)

    def cancel(self, session):
        ok(self.delete(f"v1/sessions/{session['id']}"))
        return self.finish(session)

    @property
    def project(self):
        return f"api/v1/projects/{self.base_url.path.rstrip('/').rpartition('/')[2]}"

    def executor(self):
        return ok(self.get(f"{self.project}/executor/sandbox"))["executor"]

    def ask(self, capability, **fields):
        return self.post(f"{self.project}/access-requests", json={"capability": capability, **fields})

    def requests(self, **query):
        """The status of each, by its id."""
        listed = ok(self.get("api/v1/access-requests", params=query))["access_requests"]
        return {each["id"]: each["status"] for each in listed}

    def submit(self, command=None, route="run", **fields):
        body = fields if command is None else {"command": command, **fields}
        return self.post(f"{self.project}/executor/{route}", json=body)

    def jail(self, command=None, **fields):
        return ok(self.submit(command, **{"wait": 60, **fields}))

    def ssh_run(self, host_ref, command, **fields):
        return self.jail(command, route="ssh-run", host_ref=host_ref, **fields)

    def job(self, job, **query):
        return ok(self.get(f"{self.project}/executor/jobs/{job['job_id']}", params=query))

    def targets(self):
        return ok(self.get(f"{self.project}/executor/targets"))

    def count(self, command_line):
        """How many processes have exactly this command line."""
        return int(self.run(argv=["pgrep", "-cfx", command_line])["output"])


def ok(response):
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json()


def printed(job):
    assert (job["status"], job["exit_code"]) == ("done", 0), job
    return job["output"].strip()


def failed(job, code):
    """Returns the failure's message."""
    assert (job["status"], job["error"]) == ("failed", code), job
    return job["message"]


def refused(response, status, code):
    """Returns the error's message."""
    assert response.status_code == status, response.text
    assert response.json().keys() == {"error", "message"}
    assert response.json()["error"] == code
    return response.json()["message"]
