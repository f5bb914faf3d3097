package controllers

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/unstale/unstale/api/v1alpha1"
	workerpolicy "github.com/unstale/unstale/internal/policy"
)

const (
	// annotationSharedSource stands in place of annotationPolicy on a relay's pod.
	annotationSharedSource = "unstale.dev/shared-source"
	relayPortName          = "relay"
)

// relayName is that of a relay's Deployment, Service, ConfigMap and disruption budget. A Service's name has no dot, and starts
// with a letter.
func relayName(source *v1alpha1.SharedSource) string {
	if name := shortName(source.Name) + "-relay"; len(validation.IsDNS1035Label(name)) == 0 {
		return name
	}
	return "relay-" + workerpolicy.Digest(source.Name)
}

func relayMeta(source *v1alpha1.SharedSource) metav1.ObjectMeta {
	return childMeta(source, relayName(source), string(relay))
}

func relayServerName(source *v1alpha1.SharedSource) string {
	return relayName(source) + "." + source.Namespace + ".svc"
}

// fixedSpec is what a relay's pod runs for all its life.
func fixedSpec(spec v1alpha1.SharedSourceSpec) v1alpha1.SharedSourceSpec {
	spec.Grants, spec.Relay.Replicas = nil, 0
	return spec
}

// relayGeneration is generationOf for a relay's pod. It stays as it is through an edit that needs no new pod.
func relayGeneration(source *v1alpha1.SharedSource) string {
	secrets, _ := referencesIn(source.Spec)
	return fmt.Sprintf("%s/%s", source.UID, workerpolicy.Digest([]any{fixedSpec(source.Spec), secrets}))
}

// forRelays lifts the caps, which are for tenants: a SharedSource is the platform's own.
func (s WorkerSettings) forRelays() WorkerSettings {
	s.MaxReplicas, s.MaxResources = 0, v1alpha1.Amounts{}
	return s
}

// relayDeployment takes the certificate that the operator made, if it made one.
func (s WorkerSettings) relayDeployment(source *v1alpha1.SharedSource, certificate string) *appsv1.Deployment {
	spec := source.Spec
	if needsCertificate(source) {
		spec.CertSecretRef = &v1alpha1.ObjectRef{Name: certificateSecretName(source, certificate)}
	}
	template := s.barePod(source, relay, spec.Relay.Resources, map[string]string{
		annotationSharedSource: source.Name,
		annotationGeneration:   relayGeneration(source),
		annotationAssignment: string(toJSON(workerpolicy.RelayAssignment{
			Version:         workerpolicy.AssignmentVersion,
			RestrictSecrets: s.RestrictSecrets,
			Source: &v1alpha1.SharedSource{
				ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: source.Name, UID: source.UID},
				Spec:       fixedSpec(spec),
			},
		})),
	})
	mountAll(&template.Spec, relayName(source), spec)
	container := &template.Spec.Containers[0]
	container.Args = append(container.Args, "--serve", fmt.Sprintf(":%d", workerpolicy.RelayPort))
	container.Ports = append(container.Ports, corev1.ContainerPort{Name: relayPortName, ContainerPort: workerpolicy.RelayPort})
	return rollingDeployment(relayMeta(source), spec.Relay.Replicas, template)
}

// shapeService sets what the operator decides of a relay's Service. It leads to standbys too, which turn a member away, so
// each new connection must be free to reach another pod.
func shapeService(source *v1alpha1.SharedSource, spec *corev1.ServiceSpec) {
	spec.Type, spec.ExternalIPs, spec.PublishNotReadyAddresses = corev1.ServiceTypeClusterIP, nil, false
	spec.SessionAffinity, spec.InternalTrafficPolicy, spec.TrafficDistribution = corev1.ServiceAffinityNone, new(corev1.ServiceInternalTrafficPolicyCluster), nil
	spec.Selector = childLabels(source, string(relay))
	spec.Ports = []corev1.ServicePort{{
		Name: relayPortName, Protocol: corev1.ProtocolTCP, AppProtocol: new("tcp"), Port: workerpolicy.RelayPort, TargetPort: intstr.FromString(relayPortName),
	}}
}
