# Merge this into argocd-cm: kubectl -n argocd patch configmap argocd-cm --patch-file health.yaml
data:
  resource.customizations.health.execbay.dev_Workspace: &check |
    local status = obj.status or {}
    local health = {status = "Progressing", message = "The operator has not seen this generation."}
    if status.observedGeneration ~= obj.metadata.generation then
      return health
    end
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Stalled" and condition.status == "True" then
        return {status = "Degraded", message = condition.message}
      elseif condition.type == "Ready" then
        health = {status = condition.status == "True" and "Healthy" or "Progressing", message = condition.message}
      end
    end
    return health
  resource.customizations.health.execbay.dev_WorkspacePool: *check
  resource.customizations.health.execbay.dev_WorkspaceSnapshot: *check
  resource.customizations.health.execbay.dev_SSHTarget: *check
  resource.customizations.health.execbay.dev_ShareLink: *check
  resource.customizations.health.execbay.dev_Account: *check
  resource.customizations.health.execbay.dev_WorkspaceTemplate: *check
