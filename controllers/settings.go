package controllers

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
)

// WorkerSettings are what the platform decides about every policy's pods. docs/reference/install.md describes each.
type WorkerSettings struct {
	Image               string                        `json:"image"`
	ImagePullPolicy     corev1.PullPolicy             `json:"imagePullPolicy"`
	ImagePullSecrets    []corev1.LocalObjectReference `json:"imagePullSecrets"`
	Resources           v1alpha1.Resources            `json:"resources"`
	MaxResources        v1alpha1.Amounts              `json:"maxResources"`
	MaxReplicas         int32                         `json:"maxReplicas"`
	NodeSelector        map[string]string             `json:"nodeSelector"`
	Tolerations         []corev1.Toleration           `json:"tolerations"`
	Affinity            *corev1.Affinity              `json:"affinity"`
	PriorityClassName   string                        `json:"priorityClassName"`
	PodLabels           map[string]string             `json:"podLabels"`
	PodAnnotations      map[string]string             `json:"podAnnotations"`
	RestrictSecrets     bool                          `json:"restrictSecrets"`
	EmbedRetryWorker    bool                          `json:"embedRetryWorker"`
	UpgradeBatch        int                           `json:"upgradeBatch"`
	UpgradeBatchPercent int                           `json:"upgradeBatchPercent"`
}

// ParseWorkerSettings lays YAML or JSON over the defaults.
func ParseWorkerSettings(text string) (WorkerSettings, error) {
	settings := WorkerSettings{
		Resources: v1alpha1.Resources{
			Requests: v1alpha1.Amounts{CPU: new(resource.MustParse("50m")), Memory: new(resource.MustParse("64Mi"))},
			Limits:   v1alpha1.Amounts{Memory: new(resource.MustParse("512Mi"))},
		},
		UpgradeBatch: 5,
	}
	err := yaml.UnmarshalStrict([]byte(text), &settings)
	if err = errors.Join(err, settings.validate()); err != nil {
		return WorkerSettings{}, fmt.Errorf("worker settings: %w", err)
	}
	return settings, nil
}

func (s WorkerSettings) validate() error {
	faults := metavalidation.ValidateLabels(s.PodLabels, field.NewPath("podLabels"))
	faults = append(faults, metavalidation.ValidateLabels(s.NodeSelector, field.NewPath("nodeSelector"))...)
	faults = append(faults, apivalidation.ValidateAnnotations(s.PodAnnotations, field.NewPath("podAnnotations"))...)
	faults = append(faults, apivalidation.ValidateNonnegativeField(int64(s.MaxReplicas), field.NewPath("maxReplicas"))...)
	faults = append(faults, apivalidation.ValidateNonnegativeField(int64(s.UpgradeBatch), field.NewPath("upgradeBatch"))...)
	if s.UpgradeBatchPercent < 0 || s.UpgradeBatchPercent > 100 {
		faults = append(faults, field.Invalid(field.NewPath("upgradeBatchPercent"), s.UpgradeBatchPercent, "must be from 1 to 100, or 0 to use upgradeBatch"))
	}
	return faults.ToAggregate()
}

func (s WorkerSettings) upgradeBatchOf(policies int) int {
	if s.UpgradeBatchPercent > 0 {
		return (policies*s.UpgradeBatchPercent + 99) / 100
	}
	return s.UpgradeBatch
}

// fingerprint changes with whatever shapes a pod apart from its policy: these settings, and the operator's own code.
// Pods carry the fingerprint, so the name of that annotation is part of it.
func (s WorkerSettings) fingerprint() string {
	blank := &v1alpha1.CacheConsistencyPolicy{}
	return workerpolicy.Digest([]any{s.deployment(blank, syncer).Spec, s.deployment(blank, retryWorker).Spec, annotationPlatform})
}
