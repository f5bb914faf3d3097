package controllers

import (
	"fmt"
	"path"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
)

const (
	workerContainer = "worker"
	workerPortName  = "http"
	workerPort      = 8080
	mountRoot       = "/etc/unstale"
	// gracePeriodSeconds leaves room beyond the 20 seconds within which a syncer stops.
	gracePeriodSeconds = 30
	// heapPercent of the memory limit goes to the Go runtime; the rest is for the binary's own pages and for spikes.
	heapPercent = 80
)

func (s WorkerSettings) podTemplate(policy *v1alpha1.CacheConsistencyPolicy, r role) corev1.PodTemplateSpec {
	size, _ := r.sizeIn(&policy.Spec)
	template := s.barePod(policy, r, size.Resources, map[string]string{
		annotationPolicy:     policy.Name,
		annotationGeneration: generationOf(policy),
		annotationAssignment: s.assignment(policy, nil),
	})
	spec := policy.Spec
	if r == retryWorker {
		spec.Source = v1alpha1.Source{} // it never dials the source
	}
	mountAll(&template.Spec, configMapName(policy), spec)
	if r == syncer && s.embeds(policy) {
		embedRetryWorker(&template)
	}
	return template
}

// barePod is hardened and has the platform's settings, but no mounts yet.
func (s WorkerSettings) barePod(owner client.Object, r role, resources v1alpha1.Resources, annotations map[string]string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      merged(s.PodLabels, childLabels(owner, string(r))),
			Annotations: merged(s.PodAnnotations, annotations),
		},
		Spec: corev1.PodSpec{
			Containers:                    []corev1.Container{s.container(r, s.resources(resources))},
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			TerminationGracePeriodSeconds: new(int64(gracePeriodSeconds)),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			// Only a preference, so that a standby also runs on a cluster of one node.
			TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
				TopologyKey:       corev1.LabelHostname,
				MaxSkew:           1,
				WhenUnsatisfiable: corev1.ScheduleAnyway,
				LabelSelector:     selector(owner, r),
				MatchLabelKeys:    []string{appsv1.DefaultDeploymentUniqueLabelKey},
			}},
			ImagePullSecrets:  s.ImagePullSecrets,
			NodeSelector:      s.NodeSelector,
			Tolerations:       s.Tolerations,
			Affinity:          s.Affinity,
			PriorityClassName: s.PriorityClassName,
		},
	}
}

func (s WorkerSettings) assignment(policy *v1alpha1.CacheConsistencyPolicy, route *workerpolicy.RelayRoute) string {
	return string(toJSON(workerpolicy.Assignment{
		Version:         workerpolicy.AssignmentVersion,
		RestrictSecrets: s.RestrictSecrets,
		Relay:           route,
		Policy: &v1alpha1.CacheConsistencyPolicy{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: policy.Namespace, Name: policy.Name, UID: policy.UID, Generation: policy.Generation,
				CreationTimestamp: policy.CreationTimestamp,
			},
			Spec: policy.Spec,
		},
	}))
}

func (s WorkerSettings) container(r role, resources corev1.ResourceRequirements) corev1.Container {
	var env []corev1.EnvVar
	if limit, ok := resources.Limits[corev1.ResourceMemory]; ok {
		env = append(env, corev1.EnvVar{Name: "GOMEMLIMIT", Value: strconv.FormatInt(limit.Value()/100*heapPercent, 10)})
	}
	return corev1.Container{
		Name:                     workerContainer,
		Image:                    s.Image,
		ImagePullPolicy:          s.ImagePullPolicy,
		Args:                     []string{string(r), "--config", mountRoot, "--listen", fmt.Sprintf(":%d", workerPort)},
		Env:                      env,
		Ports:                    []corev1.ContainerPort{{Name: workerPortName, ContainerPort: workerPort}},
		Resources:                resources,
		ReadinessProbe:           probe("/readyz", 2, 3),
		LivenessProbe:            probe("/healthz", 10, 6),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

func probe(route string, periodSeconds, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: route, Port: intstr.FromString(workerPortName)}},
		PeriodSeconds:    periodSeconds,
		TimeoutSeconds:   periodSeconds,
		FailureThreshold: failures,
	}
}

// mountAll lays out what policy.LoadMounted reads. What the spec refers to is optional, so that the pod starts and can
// say what is missing. The operator's own ConfigMap is not: without it, a lost checkpoint would pass for a first start.
func mountAll(pod *corev1.PodSpec, liveConfigMap string, spec any) {
	mount(pod, "assignment", workerpolicy.AssignmentDir, corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{
		Items: []corev1.DownwardAPIVolumeFile{{
			Path:     workerpolicy.AssignmentFile,
			FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + annotationAssignment + "']"},
		}},
	}})
	mount(pod, "live", workerpolicy.LiveDir, configMapVolume(liveConfigMap, false))

	secrets, configMaps := referencesIn(spec)
	for i, name := range secrets {
		mount(pod, fmt.Sprintf("secret-%d", i), path.Join(workerpolicy.SecretsDir, name),
			corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name, Optional: new(true)}})
	}
	for i, name := range configMaps {
		mount(pod, fmt.Sprintf("configmap-%d", i), path.Join(workerpolicy.ConfigMapsDir, name), configMapVolume(name, true))
	}
}

func mount(pod *corev1.PodSpec, name, dir string, source corev1.VolumeSource) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	container := &pod.Containers[0]
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path.Join(mountRoot, dir), ReadOnly: true})
}

func configMapVolume(name string, optional bool) corev1.VolumeSource {
	return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: name},
		Optional:             &optional,
	}}
}
