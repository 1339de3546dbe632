import assert from 'node:assert/strict'
import { test } from 'node:test'
import { AuthenticationError, FileNotFoundError, InvalidArgumentError, SandboxError } from 'e2b'
import { eventually, newFolder, sandbox, soon } from './shared.ts'

const { files } = sandbox
const names = (entries: { name: string }[]) => entries.map((each) => each.name).sort()

for (const [gzip, useOctetStream] of [[false, false], [false, true], [true, true]]) {
  test(`files are written and read in each form: gzip ${gzip}, octets ${useOctetStream}`, async () => {
    const folder = await newFolder()
    const how = { gzip, useOctetStream, ...soon }
    const binary = Uint8Array.from({ length: 256 }, (_, each) => each)

    const one = await files.write(`${folder}/new/é x.txt`, 'é', how)
    const entries = [
      { path: `${folder}/a`, data: binary.buffer },
      { path: `${folder}/b`, data: new Blob(['b']) },
    ]
    const many = await files.writeFiles(entries, { user: 'root', ...how })
    await files.write([{ path: `${folder}/c`, data: new Blob(['c']).stream() }], { gzip })

    assert.deepEqual([one.name, one.path, names(many)], ['é x.txt', `${folder}/new/é x.txt`, ['a', 'b']])
    assert.equal(await files.read(one.path, { gzip, ...soon }), 'é')
    assert.deepEqual(await files.read(`${folder}/a`, { format: 'bytes', user: 'root', gzip }), binary)
    assert.equal(await (await files.read(`${folder}/b`, { format: 'blob', gzip })).text(), 'b')
    const stream = await files.read(`${folder}/c`, { format: 'stream', gzip, streamIdleTimeoutMs: 60_000 })
    assert.equal(await new Response(stream).text(), 'c')
    assert.equal((await files.getInfo(many[0].path)).owner, 'root')
  })
}

test('files are listed, described, renamed and removed', async () => {
  const folder = await newFolder()
  assert.deepEqual([await files.makeDir(`${folder}/d/e`, soon), await files.makeDir(folder)], [true, false])
  await files.write(`${folder}/d/f`, 'four')
  await sandbox.commands.run('chmod 640 d/f; ln -s d/g link', { cwd: folder })

  const moved = await files.rename(`${folder}/d/f`, `${folder}/d/g`, { user: 'user', ...soon })

  assert.deepEqual([moved.name, moved.type, moved.size, moved.mode], ['g', 'file', 4, 0o640])
  assert.ok(Math.abs(Date.now() - Number(moved.modifiedTime)) < 300_000)
  assert.match((await files.getInfo(`${folder}/link`, soon)).symlinkTarget ?? '', /d\/g$/)
  assert.deepEqual(names(await files.list(folder)), ['d', 'link'])
  assert.deepEqual(names(await files.list(folder, { depth: 2, user: 'root' })), ['d', 'e', 'g', 'link'])
  await files.remove(`${folder}/d`, soon)
  assert.deepEqual([await files.exists(`${folder}/d`, soon), await files.exists(folder)], [false, true])
})

test('each failure of a file', async () => {
  const folder = await newFolder()
  const missing = `${folder}/missing`

  await assert.rejects(files.read(missing), FileNotFoundError)
  await assert.rejects(files.getInfo(missing), FileNotFoundError)
  await assert.rejects(files.list(missing), FileNotFoundError)
  await assert.rejects(files.rename(missing, `${missing}2`), FileNotFoundError)
  await assert.rejects(files.watchDir(missing, () => {}), FileNotFoundError)
  await assert.rejects(files.read(folder), InvalidArgumentError)
  await assert.rejects(files.write(folder, 'a'), SandboxError)
  await assert.rejects(files.read('/etc/hostname', { user: 'nobody-here' }), AuthenticationError)
})

test('a file has metadata', async () => {
  const { path } = await files.write(`${await newFolder()}/a`, 'a', { metadata: { kind: 'b' } })

  assert.deepEqual((await files.getInfo(path)).metadata, { kind: 'b' })
})

test('a folder is watched', async () => {
  const folder = await newFolder()
  const seen: string[] = []
  let hasEnded = false
  await files.makeDir(`${folder}/deep`)
  const watch = await files.watchDir(folder, ({ type, name, entry }) => void seen.push(`${type} ${name} ${entry?.size}`), {
    recursive: true,
    includeEntry: true,
    allowNetworkMounts: true,
    timeoutMs: 60_000,
    onExit: () => void (hasEnded = true),
  })

  await files.write(`${folder}/deep/a`, 'a')
  await eventually(() => seen.includes('write deep/a 1'))
  await files.remove(`${folder}/deep/a`)
  await eventually(() => seen.includes('remove deep/a undefined'))
  await watch.stop()
  await eventually(() => hasEnded)
})

test('signed URLs', async () => {
  const path = `${await newFolder()}/signed`
  const how = { user: 'root', useSignatureExpiration: 600 }
  const body = new FormData()
  body.set('file', new Blob(['a']))

  const sent = await fetch(await sandbox.uploadUrl(path, how), { method: 'POST', body })
  const url = await sandbox.downloadUrl(path, how)

  assert.deepEqual([sent.status, await (await fetch(url)).text()], [200, 'a'])
  assert.equal((await fetch(url.replace('signed', 'other'))).status, 401)
})
