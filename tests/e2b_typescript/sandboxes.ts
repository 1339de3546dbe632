import assert from 'node:assert/strict'
import { get } from 'node:http'
import { text } from 'node:stream/consumers'
import { test } from 'node:test'
import {
  ALL_TRAFFIC,
  AuthenticationError,
  E2B,
  FileNotFoundError,
  Sandbox,
  SandboxNotFoundError,
  Secret,
  Template,
  TimeoutError,
  Volume,
} from 'e2b'
import { eventually, newFolder, sandbox, soon } from './shared.ts'

const NO_ID = '0'.repeat(32)
const ids = async (options: Parameters<typeof Sandbox.list>[0]) =>
  (await Sandbox.list(options).nextItems()).map((each) => each.sandboxId)

test('a sandbox is described, and gets more time', async () => {
  await sandbox.setTimeout(2_000_000, soon)
  await Sandbox.setTimeout(sandbox.sandboxId, 1_000_000, { apiHeaders: { 'X-Mine': 'a' }, retries: 0 })

  const info = await sandbox.getInfo(soon)

  assert.deepEqual([info.sandboxId, info.state, info.metadata], [sandbox.sandboxId, 'running', { shared: 'yes' }])
  assert.ok(Math.abs(Number(info.endAt) - Date.now() - 950_000) <= 50_000)
  assert.equal((await Sandbox.getFullInfo(sandbox.sandboxId)).templateId, 'code-interpreter-v1')
  const bound = new E2B({ apiKey: process.env.E2B_API_KEY, validateApiKey: true, httpVersion: '1.1' })
  assert.ok(await (await bound.Sandbox.connect(sandbox.sandboxId)).isRunning(soon))
})

test('metrics', async () => {
  const hours = (count: number) => new Date(Date.now() + count * 3_600_000)

  await eventually(async () => (await sandbox.getMetrics({ start: hours(-1), end: hours(1) })).length)

  const [first] = await Sandbox.getMetrics(sandbox.sandboxId)
  assert.ok(first.memUsed > 0 && first.memUsed < first.memTotal)
  assert.deepEqual(await sandbox.getMetrics({ end: hours(-24) }), [])
})

test("a sandbox's life", async () => {
  const metadata = { 'odd key': 'a&b=é' }
  const wish = {
    metadata,
    idempotencyKey: 'once',
    requestTimeoutMs: 200_000,
    network: { allowOut: ['near.test'], denyOut: [ALL_TRAFFIC], allowPublicTraffic: false, maskRequestHost: 'inner' },
    lifecycle: { onTimeout: { action: 'pause', mode: 'filesystem' }, autoResume: false },
  } as const
  const made = await Sandbox.create('base', wish)
  await made.files.write('note', 'kept')
  assert.equal((await Sandbox.create('base', wish)).sandboxId, made.sandboxId)
  assert.deepEqual((await made.getInfo()).network?.allowOut, ['near.test'])
  await made.updateNetwork({ allowInternetAccess: false })
  await eventually(async () => !(await made.getInfo()).network?.allowOut?.length)

  assert.deepEqual([await made.pause({ mode: 'filesystem' }), await made.betaPause()], [true, false])

  assert.equal(await made.isRunning(), false)
  await assert.rejects(made.commands.run('true'), TimeoutError)
  const query = { metadata, state: ['paused' as const], template: 'code-interpreter-v1', startedAfter: new Date(0) }
  await eventually(async () => `${await ids({ query })}` === made.sandboxId)
  const first = Sandbox.list({ limit: 1, order: 'asc' })
  assert.deepEqual([(await first.nextItems())[0].sandboxId, first.hasNext], [sandbox.sandboxId, true])
  assert.deepEqual(await ids({ order: 'asc', nextToken: first.nextToken }), [made.sandboxId])
  await made.connect({ timeoutMs: 600_000, onResume: 'reboot' })
  assert.equal(await made.files.read('note'), 'kept')

  assert.ok(await made.kill())

  await eventually(async () => !(await made.isRunning()))
  assert.equal(await Sandbox.kill(made.sandboxId), false)
})

test('a snapshot and a fork', async () => {
  const note = `${await newFolder()}/note`
  await sandbox.files.write(note, 'kept')

  const taken = await sandbox.createSnapshot({ name: 'named', mode: 'filesystem' })
  const [copy] = await sandbox.fork({ count: 1, timeoutMs: 600_000 })

  assert.ok(copy instanceof Sandbox, `${copy}`)
  assert.equal(await copy.files.read(note), 'kept')
  await copy.kill()
  assert.deepEqual(await sandbox.listSnapshots({ name: 'named', limit: 1 }).nextItems(), [taken])
  assert.ok(await Sandbox.deleteSnapshot(taken.snapshotId))
  await eventually(async () => !(await Sandbox.deleteSnapshot(taken.snapshotId)))
})

test('a port has a host', async () => {
  const cwd = await newFolder()
  await sandbox.commands.run('echo served >page; python -m http.server -b 127.0.0.1 8200 &>/dev/null &', { cwd })
  const host = sandbox.getHost(8200)
  const headers = { host, 'E2B-Traffic-Access-Token': sandbox.trafficAccessToken }
  const url = `http://127.0.0.1:${host.split(':')[1]}/page`

  const page = () => new Promise((done) => get(url, { headers }, (reply) => done(text(reply))))

  await eventually(async () => (await page()) === 'served\n')
})

test('each failure', async () => {
  await assert.rejects(Sandbox.connect(NO_ID), SandboxNotFoundError)
  await assert.rejects(Sandbox.getInfo(NO_ID), SandboxNotFoundError)
  await assert.rejects(Sandbox.pause(NO_ID), SandboxNotFoundError)
  await assert.rejects(Sandbox.fork(NO_ID), SandboxNotFoundError)
  await assert.rejects(Sandbox.createSnapshot(NO_ID), SandboxNotFoundError)
  await assert.rejects(Sandbox.setTimeout(NO_ID, 60_000), SandboxNotFoundError)
  await assert.rejects(Sandbox.updateNetwork(NO_ID, {}), SandboxNotFoundError)
  await assert.rejects(Sandbox.create({ apiKey: `e2b_${'0'.repeat(40)}` }), AuthenticationError)
  await assert.rejects(Sandbox.create({ template: 'missing' }), /missing/)
})

test('what is absent is refused', async () => {
  const tokens = { a: Secret.iamToken({ audience: 'a', tokenType: 'JWT-SVID' }) }
  const rules = { 'near.test': [{ transform: { headers: { A: Secret.fill('a') } } }] }
  for (const [wish, cause] of [
    [{ mcp: { fetch: {} } }, /MCP gateway/],
    [{ volumeMounts: { '/data': 'name' } }, /mount a volume/],
    [{ iam: { tokens } }, /workload identity/],
    [{ network: { allowOut: ['near.test'], rules } }, /template's credentials/],
    [{ network: { egressProxy: { address: 'near.test:1080' } } }, /name a proxy/],
    [{ network: { dnsServers: ['198.51.100.80'] } }, /DNS/],
    [{ network: { httpsPorts: [443] } }, /plain HTTP/],
  ] as const) {
    await assert.rejects(Sandbox.create(wish), cause)
  }
  await assert.rejects(sandbox.getMcpToken(), FileNotFoundError)
  assert.equal(sandbox.getMcpUrl(), `https://${sandbox.getHost(50005)}/mcp`)
  const template = Template().fromImage('localhost/debian:dev')
  for (const call of [
    () => Volume.create('name'),
    () => Volume.connect('name'),
    () => Volume.getInfo('name'),
    () => Volume.list(),
    () => Volume.destroy('name'),
    () => Secret.create('name', 'a'),
    () => Secret.update('name', 'a'),
    () => Secret.getInfo('name'),
    () => Secret.list().nextItems(),
    () => Secret.exists('name'),
    () => Secret.destroy('name'),
    () => Template.build(template, 'name'),
    () => Template.buildInBackground(template, 'name'),
    () => Template.getBuildStatus({ templateId: 'a', buildId: 'b' }),
    () => Template.assignTags('name:a', 'b'),
    () => Template.removeTags('name', 'b'),
    () => Template.getTags('name'),
    () => Template.exists('name'),
    () => Template.aliasExists('name'),
  ]) {
    await assert.rejects(call, /501/, `${call}`)
  }
})
