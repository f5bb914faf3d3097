package controllers

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
)

// accessHurryPeriod is how long after a change of the grants the relays' mounts are refreshed again and again. A kubelet that
// is asked only once may not have the change yet, and would then leave a withdrawn grant in force for over a minute.
const accessHurryPeriod = 30 * time.Second

// apply brings a SharedSource's objects to what they should be. The grants go first, so that no refusal of another object keeps
// a withdrawn one in force.
func (s *sharedSources) apply(ctx context.Context, source *v1alpha1.SharedSource, memory *sharedMemory, seen *relayObservation) error {
	live := &corev1.ConfigMap{}
	if err := s.operator.getOwned(ctx, source, relayName(source), live); err != nil {
		return err
	}
	if err := s.applyAccess(ctx, source, live, memory, seen); err != nil {
		return err
	}
	settings := s.operator.settings.forRelays()
	if err := settings.admitSize(v1alpha1.Workers{Resources: source.Spec.Relay.Resources}, "spec.relay"); err != nil {
		return err
	}
	if err := s.applyCertificate(ctx, source, live, memory); err != nil {
		return err
	}
	if err := s.applyService(ctx, source); err != nil {
		return err
	}
	deployment, err := s.applyDeployment(ctx, source, settings.relayDeployment(source, live.Data[corev1.TLSCertKey]))
	if err != nil {
		return err
	}
	seen.deployments = map[role]*appsv1.Deployment{relay: deployment}
	return s.operator.applyDisruptionBudget(ctx, source, relayName(source), source.Spec.Relay.Replicas)
}

// applyAccess writes the grants and the signing keys to the ConfigMap, which also keeps the last good keys across a restart.
func (s *sharedSources) applyAccess(ctx context.Context, source *v1alpha1.SharedSource, live *corev1.ConfigMap, memory *sharedMemory, seen *relayObservation) error {
	var before struct{ Keys json.RawMessage }
	_ = json.Unmarshal([]byte(live.Data[workerpolicy.AccessFile]), &before) // what cannot be read is replaced
	access := workerpolicy.Access{Generation: source.Generation}
	access.Keys, seen.keysTrouble = s.keys.get(ctx, before.Keys)
	seen.hasKeys = access.Keys != nil
	access.Grants, seen.grantsTrouble = s.resolve(ctx, source.Spec.Grants)

	data := map[string]string{workerpolicy.AccessFile: string(toJSON(access))}
	if certificate := live.Data[corev1.TLSCertKey]; certificate != "" {
		data[corev1.TLSCertKey] = certificate
	}
	want := &corev1.ConfigMap{ObjectMeta: relayMeta(source)}
	if !maps.Equal(live.Data, data) || len(live.BinaryData) > 0 || !hasLabels(live, want) {
		live.Data, live.BinaryData, memory.accessWritten = data, nil, time.Now()
		return s.operator.write(ctx, live, want)
	}
	seen.mounted = data
	if since := time.Since(memory.accessWritten); since < accessHurryPeriod {
		seen.mounted["round"] = fmt.Sprint(since.Truncate(mendInterval))
	}
	return nil
}

func (s *sharedSources) applyService(ctx context.Context, source *v1alpha1.SharedSource) error {
	live, want := &corev1.Service{}, &corev1.Service{ObjectMeta: relayMeta(source)}
	if err := s.operator.getOwned(ctx, source, want.Name, live); err != nil {
		return err
	}
	before := live.Spec.DeepCopy()
	shapeService(source, &live.Spec)
	if equality.Semantic.DeepEqual(before, &live.Spec) && hasLabels(live, want) {
		return nil
	}
	return s.operator.write(ctx, live, want)
}

func (s *sharedSources) applyDeployment(ctx context.Context, source *v1alpha1.SharedSource, want *appsv1.Deployment) (*appsv1.Deployment, error) {
	live := &appsv1.Deployment{}
	if err := s.operator.getOwned(ctx, source, want.Name, live); err != nil {
		return nil, err
	}
	if untouched, sameContent := compareStamp(live, want); untouched && sameContent {
		return live, nil
	}
	stampSpec(live, want)
	return live, s.operator.write(ctx, live, want)
}
