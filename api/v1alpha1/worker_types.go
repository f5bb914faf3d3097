package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// Workers sizes one kind of worker on a cluster. The platform may cap replicas and resources.
type Workers struct {
	// Replicas is the number of pods. A second syncer is a hot standby; retry workers share the queue.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16
	Replicas int32 `json:"replicas,omitempty"`
	// Resources replace the platform's defaults, one amount at a time.
	Resources Resources `json:"resources,omitzero,omitempty"`
	// Embedded is for retryWorker only. True runs a retry worker in each syncer's pod, so its replicas and resources are not
	// used. False gives it a Deployment of its own. Unset, the platform decides.
	Embedded *bool `json:"embedded,omitempty"`
}

// Resources are the requests and limits of a worker's container.
type Resources struct {
	// Requests are what the scheduler reserves.
	Requests Amounts `json:"requests,omitzero,omitempty"`
	// Limits are the most that the worker may use. The Go collector is told the memory limit.
	Limits Amounts `json:"limits,omitzero,omitempty"`
}

// Amounts are quantities of CPU and memory.
type Amounts struct {
	// CPU is in cores, such as 250m or 2.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:XValidation:rule="string(self).matches('^[0-9]{1,6}([.][0-9]{1,3}|m)?$')",message="must be a number of cores, such as 250m, 2 or \"0.5\""
	CPU *resource.Quantity `json:"cpu,omitempty"`
	// Memory is in bytes with a unit, such as 256Mi or 1Gi.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:XValidation:rule="string(self).matches('^[0-9]{1,12}([.][0-9]{1,3})?(k|M|G|Ki|Mi|Gi)?$')",message="must be an amount of memory, such as 256Mi or 1Gi"
	Memory *resource.Quantity `json:"memory,omitempty"`
}
