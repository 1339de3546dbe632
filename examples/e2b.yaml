# An account for programs that were written for E2B. docs/e2b-run-code.md explains the image.
apiVersion: execbay.dev/v1alpha1
kind: WorkspaceTemplate
metadata:
  # The code interpreter SDK asks for this name. As the account's first template, it is `base` too.
  name: code-interpreter-v1
  namespace: workspaces
spec:
  workspace:
    # Write the registry and the tag that you gave to hack/images.
    image: localhost/execbay-interpreter:0.1.0
    allowSudo: true
    # Frameworks put their files here, and commands run as `user`.
    setup: chown user:user /workspace
    # /home/user is part of the system, so this is what carries it over a pause.
    storage: {keepSystem: true}
    keys:
      - name: agent
        permissions: [exec, files, links, executor.run, snapshots, ports]
---
apiVersion: execbay.dev/v1alpha1
kind: Account
metadata:
  name: e2b
  namespace: workspaces
spec:
  templates: [code-interpreter-v1]
