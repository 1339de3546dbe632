import assert from 'node:assert/strict'
import { test } from 'node:test'
import { AuthenticationError, CommandExitError, InvalidArgumentError, NotFoundError, TimeoutError } from 'e2b'
import { eventually, sandbox, soon } from './shared.ts'

const { commands, pty } = sandbox
const NO_PID = 4_000_000

test('a command has its options', async () => {
  const seen = { out: '', err: '' }

  const result = await commands.run('echo "$GIVEN $A $PWD $(whoami)"; echo é >&2', {
    envs: { A: 'b' },
    user: 'root',
    cwd: '/tmp',
    onStdout: (text) => void (seen.out += text),
    onStderr: (text) => void (seen.err += text),
    timeoutMs: 60_000,
    ...soon,
  })

  assert.deepEqual([result.stdout, result.stderr, result.exitCode], ['1 b /tmp root\n', 'é\n', 0])
  assert.deepEqual(seen, { out: result.stdout, err: result.stderr })
  assert.equal((await commands.run('pwd; whoami; sudo whoami; cat')).stdout, '/home/user\nuser\nroot\n')
  assert.equal((await commands.run('echo a', { retainOutput: false })).stdout, undefined)
})

test('each failure of a command', async () => {
  await assert.rejects(commands.run('echo a; exit 3'), { name: 'CommandExitError', exitCode: 3, stdout: 'a\n' })
  await assert.rejects(commands.run('sleep 20', { timeoutMs: 1000 }), TimeoutError)
  await assert.rejects(commands.run('true', { cwd: '/missing' }), InvalidArgumentError)
  await assert.rejects(commands.run('true', { user: 'nobody-here' }), AuthenticationError)
  await assert.rejects(commands.connect(NO_PID), NotFoundError)
  await assert.rejects(commands.sendStdin(NO_PID, 'a'), NotFoundError)
  assert.equal(await commands.kill(NO_PID), false)
})

test('a background command is listed, fed and joined again', async () => {
  const first = await commands.run('cat', { background: true, stdin: true, envs: { A: 'b' }, cwd: '/tmp' })
  await first.disconnect()

  const listed = (await commands.list(soon)).find((each) => each.pid === first.pid)
  const again = await commands.connect(first.pid, { timeoutMs: 60_000, ...soon })
  await commands.sendStdin(first.pid, 'one ', soon)
  await again.sendStdin(new TextEncoder().encode('two'))
  await commands.closeStdin(first.pid, soon)

  assert.deepEqual([listed?.args.at(-1), listed?.envs, listed?.cwd], ['cat', { A: 'b' }, '/tmp'])
  assert.deepEqual([(await again.wait()).stdout, commands.supportsStdinClose], ['one two', true])
})

test('input is streamed to a command', async () => {
  const cat = await commands.run('cat', { background: true, stdin: true })
  const input = commands.streamInput(cat.pid, { timeoutMs: 60_000 })

  await input.send('one ')
  await eventually(() => cat.stdout === 'one ')
  await input.send('two')
  await input.close()
  await cat.closeStdin()

  assert.equal((await cat.wait()).stdout, 'one two')
})

test('a command is killed by its handle or its pid', async () => {
  const one = await commands.run('sleep 600', { background: true })
  const other = await commands.run('sleep 600', { background: true })

  assert.deepEqual([await one.kill(), await commands.kill(other.pid, soon)], [true, true])

  await assert.rejects(one.wait(), CommandExitError)
  await assert.rejects(other.wait(), CommandExitError)
})

test('a terminal', async () => {
  let shown = ''
  const onData = (data: Uint8Array) => void (shown += Buffer.from(data))
  const size = { cols: 70, rows: 20 }
  const first = await pty.create({ ...size, onData, user: 'root', cwd: '/tmp', envs: { A: 'b' }, timeoutMs: 0 })
  await first.disconnect()

  const again = await pty.connect(first.pid, { onData, timeoutMs: 60_000, ...soon })
  await pty.resize(first.pid, { cols: 99, rows: 33 }, soon)
  const input = pty.streamInput(first.pid)
  await input.send('echo "$A $PWD $(whoami) $(stty size)"\n')
  await input.close()
  await pty.sendInput(first.pid, Buffer.from('exit\n'), soon)

  assert.equal((await again.wait()).exitCode, 0)
  assert.match(shown, /b \/tmp root 33 99/)
  const doomed = await pty.create({ ...size, onData })
  assert.deepEqual([await pty.kill(doomed.pid, soon), await pty.kill(NO_PID)], [true, false])
  await assert.rejects(doomed.wait(), CommandExitError)
})
