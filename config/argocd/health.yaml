# Health checks for Argo CD, as a patch of its ConfigMap:
#   kubectl -n argocd patch configmap argocd-cm --type merge --patch-file config/argocd/health.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.shoal.dev_FleetDeployment: &health |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, stalled = conditions.Ready, conditions.Stalled

    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Shoal has not seen this generation yet"}
    end
    if stalled ~= nil and stalled.status == "True" then
      return {status = "Degraded", message = stalled.message}
    end
    if ready.status == "True" then
      return {status = "Healthy", message = ready.message}
    end
    if ready.reason == "Suspended" or ready.reason == "Paused" then
      return {status = "Suspended", message = ready.message}
    end
    if obj.kind == "MemberCluster" and ready.reason ~= "Syncing" then
      return {status = "Degraded", message = ready.message}
    end
    return {status = "Progressing", message = ready.message}
  resource.customizations.health.shoal.dev_FleetReplicaSet: *health
  resource.customizations.health.shoal.dev_FleetStatefulSet: *health
  resource.customizations.health.shoal.dev_FleetApplication: *health
  resource.customizations.health.shoal.dev_MemberCluster: *health
  resource.customizations.health.shoal.dev_Migration: *health
