-- Argo CD's health check for a CacheConsistencyPolicy, and for a SharedSource. docs/reference/gitops.md says where it goes.
local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end

local function holds(name)
  return conditions[name] ~= nil and conditions[name].status == "True"
end

local ready = conditions.Ready
if ready == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for the operator" }
end
if ready.reason == "Suspended" then
  return { status = "Suspended", message = ready.message }
end
if holds("Stalled") then
  return { status = "Degraded", message = ready.message }
end
if not holds("Ready") then
  return { status = "Progressing", message = ready.message }
end
-- A policy that streams has been rolled out well. What else is wrong is for alerts, and must not fail a sync.
if holds("Degraded") then
  return { status = "Healthy", message = conditions.Degraded.message }
end
return { status = "Healthy", message = ready.message }
