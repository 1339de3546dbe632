# The chart's values on the local cluster. hack/up adds the images and the port.
workspaceNamespaces: [workspaces, workspaces-quota]
