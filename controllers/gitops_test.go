package controllers

import (
	"testing"

	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/unstale/unstale/api/v1alpha1"
)

// The fixtures are the policy as the API server serves it at each stage of its life.
func TestWhatFluxAndArgoCDMakeOfStatus(t *testing.T) {
	n := newTenant(t)
	requireVerdicts := func(flux kstatus.Status, argo string) {
		t.Helper()
		n.requireVerdicts(n.sample("shop"), flux, argo)
	}

	n.create("shop")
	requireVerdicts(kstatus.InProgressStatus, "Progressing") // nobody has looked at it yet

	n.runOperator("image: one")
	n.awaitCondition("shop", v1alpha1.ConditionReconciling, v1alpha1.ReasonStarting)
	requireVerdicts(kstatus.InProgressStatus, "Progressing")

	pod := n.runPod("shop", syncer, stalled(v1alpha1.ReasonGrantMissing))
	n.awaitCondition("shop", v1alpha1.ConditionStalled, v1alpha1.ReasonGrantMissing)
	requireVerdicts(kstatus.FailedStatus, "Degraded")

	pod.say(streaming())
	n.awaitCondition("shop", v1alpha1.ConditionReady, v1alpha1.ReasonStreaming)
	requireVerdicts(kstatus.CurrentStatus, "Healthy")

	n.runPod("shop", retryWorker, notReady(v1alpha1.ReasonQueueUnavailable))
	n.awaitCondition("shop", v1alpha1.ConditionDegraded, v1alpha1.ReasonQueueUnavailable)
	requireVerdicts(kstatus.CurrentStatus, "Healthy")

	n.stopOperator()
	n.edit("shop", "spec: {suspend: true}")
	requireVerdicts(kstatus.InProgressStatus, "Progressing") // Ready speaks of the generation before

	n.runOperator("image: one")
	policy, _ := n.awaitCondition("shop", v1alpha1.ConditionReady, v1alpha1.ReasonSuspended)
	requireVerdicts(kstatus.InProgressStatus, "Suspended")

	require.Empty(t, policy.Finalizers)
	require.EqualValues(t, 2, policy.Generation, "only the test has written to spec")
}

func (n *tenant) requireVerdicts(served *unstructured.Unstructured, flux kstatus.Status, argo string) {
	n.Helper()
	require.NoError(n, n.patch(served, "{}"))
	result, err := kstatus.Compute(served)
	require.NoError(n, err)
	require.Equal(n, flux, result.Status)
	require.Equal(n, argo, argoHealth(n.T, served))
}

// argoHealth runs the check as Argo CD does, with only Lua's base library.
func argoHealth(t *testing.T, policy *unstructured.Unstructured) string {
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, policy.Object))
	require.NoError(t, state.DoFile("../config/argocd/health.lua"))
	return state.GetField(state.Get(-1), "status").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			table.RawSetString(name, toLua(state, field))
		}
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	}
	return table
}
