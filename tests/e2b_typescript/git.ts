import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { GitAuthError, GitUpstreamError } from 'e2b'
import { newFolder, sandbox } from './shared.ts'

const { commands, files, git } = sandbox

test('git', async () => {
  const folder = await newFolder()
  const [origin, work, copy] = ['origin', 'work', 'copy'].map((each) => `${folder}/${each}`)
  await git.init(origin, { bare: true, initialBranch: 'main', user: 'user', cwd: '/', timeoutMs: 60_000 })
  await git.init(work, { initialBranch: 'main' })
  await git.configureUser('A', 'a@example.com', { scope: 'local', path: work })
  await git.setConfig('a.b', 'c', { scope: 'local', path: work })
  await files.write(`${work}/f`, '1')
  await git.add(work, { files: ['f'], all: false })
  await git.commit(work, 'one', { authorName: 'B', authorEmail: 'b@example.com', allowEmpty: true })
  await git.remoteAdd(work, 'origin', origin, { fetch: true, overwrite: true })
  await assert.rejects(git.pull(work), GitUpstreamError)
  await git.push(work, { remote: 'origin', branch: 'main', setUpstream: true })
  await git.clone(`file://${origin}`, { path: copy, branch: 'main', depth: 1 })
  await git.pull(copy, { remote: 'origin', branch: 'main' })
  await git.createBranch(work, 'side')
  await git.checkoutBranch(work, 'main')
  assert.deepEqual((await git.branches(work)).branches, ['main', 'side'])
  await git.deleteBranch(work, 'side', { force: true })
  await files.write(`${work}/f`, '2')
  await git.add(work)
  await git.reset(work, { paths: ['f'] })
  assert.ok((await git.status(work)).hasChanges)
  await git.restore(work, { paths: ['f'], staged: true, worktree: true, source: 'HEAD' })
  await git.reset(work, { mode: 'hard', target: 'HEAD' })

  assert.deepEqual([(await git.status(work)).isClean, await git.remoteGet(work, 'origin')], [true, origin])
  assert.equal(await git.getConfig('a.b', { scope: 'local', path: work }), 'c')
  assert.equal(await files.read(`${copy}/f`), '1')
})

test('git with credentials', async () => {
  const cwd = await newFolder()
  const host = '127.0.0.1:8100'
  const envs = { HOME: cwd }
  await files.write(`${cwd}/server.py`, readFileSync('locked_server.py', 'utf8'))
  await commands.run(`python server.py 8100 >shown 2>&1 & until curl -s ${host}; do sleep 0.1; done`, { cwd })

  await git.dangerouslyAuthenticate({ username: 'stored', password: 'a', host, protocol: 'http', envs })
  await assert.rejects(git.clone(`http://${host}/r`, { cwd, envs }), GitAuthError)
  const given = { username: 'given', password: 'b', dangerouslyStoreCredentials: true }
  await assert.rejects(git.clone(`http://${host}/r`, { cwd, ...given }), GitAuthError)

  const shown = await files.read(`${cwd}/shown`)
  assert.ok(shown.includes(btoa('stored:a')) && shown.includes(btoa('given:b')), shown)
})
