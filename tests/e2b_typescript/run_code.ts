import assert from 'node:assert/strict'
import { test } from 'node:test'
import { InvalidArgumentError, NotFoundError, TimeoutError } from 'e2b'
import { sandbox } from './shared.ts'

test('code keeps its state, and its output, results and error are streamed', async () => {
  const seen: string[] = []
  await sandbox.runCode('import os, sys, pandas; kept = 41', { language: 'python', requestTimeoutMs: 60_000 })

  const execution = await sandbox.runCode(
    "sys.stdout.write(os.environ['A']); sys.stderr.write('b'); display(pandas.DataFrame({'n': [kept]})); 1 / 0",
    {
      envs: { A: 'é' },
      onStdout: ({ line }) => seen.push(`out ${line}`),
      onStderr: ({ line }) => seen.push(`err ${line}`),
      onResult: ({ data }) => seen.push(JSON.stringify(data)),
      onError: ({ name }) => seen.push(name),
    },
  )

  assert.deepEqual(seen.sort(), ['ZeroDivisionError', 'err b', 'out é', '{"n":[41]}'])
  assert.deepEqual([execution.executionCount, execution.results[0].formats()], [2, ['html', 'data']])
  assert.equal((await sandbox.runCode('kept + 1')).text, '42')
})

test('a plot is a PNG with its data', async () => {
  const [plot] = (await sandbox.runCode('import matplotlib.pyplot as p; p.pie([1, 3]); p.show()')).results

  assert.deepEqual([atob(plot.png ?? '').slice(1, 4), plot.chart?.type], ['PNG', 'pie'])
})

test('contexts, a time-out, and each refusal', async () => {
  const context = await sandbox.createCodeContext({ cwd: '/tmp', language: 'bash', requestTimeoutMs: 90_000 })
  const printed = async (code: string) => (await sandbox.runCode(code, { context })).logs.stdout.join('')
  await printed('kept=yes')

  await assert.rejects(sandbox.runCode('sleep 600', { context, timeoutMs: 1000 }), TimeoutError)

  assert.equal(await printed('echo $PWD $kept'), '/tmp yes\n')
  assert.deepEqual((await sandbox.listCodeContexts()).at(-1), context)
  await sandbox.restartCodeContext(context)
  assert.equal(await printed('echo $PWD $kept'), '/tmp\n')
  await sandbox.removeCodeContext(context.id)
  await assert.rejects(printed('true'), NotFoundError)
  await assert.rejects(sandbox.runCode('1', { context, language: 'bash' }), InvalidArgumentError)
  await assert.rejects(sandbox.runCode('1', { language: 'ts' }), /no kernel for 'typescript'/)
})
