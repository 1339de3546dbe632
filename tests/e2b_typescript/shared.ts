// tests/cluster/test_e2b_other_clients.py runs sdk.test.ts beside the packages that the lock file pins.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { Sandbox } from '@e2b/code-interpreter'

// Without these the SDK would call E2B's own service.
assert.match(process.env.E2B_API_URL ?? '', /^http:\/\/127\.0\.0\.1:/)
assert.match(process.env.E2B_SANDBOX_URL ?? '', /^http:\/\/127\.0\.0\.1:/)
assert.match(process.env.E2B_DOMAIN ?? '', /\.localhost:/)

export const soon = { requestTimeoutMs: 60_000, signal: new AbortController().signal }
export const sandbox = await Sandbox.create({
  timeoutMs: 900_000,
  metadata: { shared: 'yes' },
  envs: { GIVEN: '1' },
  secure: true,
  requestTimeoutMs: 200_000,
})

export async function newFolder(): Promise<string> {
  const path = `/home/user/${randomUUID()}`
  await sandbox.files.makeDir(path)
  return path
}

export async function eventually(check: () => unknown): Promise<void> {
  const deadline = Date.now() + 90_000
  while (!(await check())) {
    assert.ok(Date.now() < deadline, `still false: ${check}`)
    await sleep(50)
  }
}
