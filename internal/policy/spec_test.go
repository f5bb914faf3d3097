package policy

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
)

// It goes by the API's fields, so that it covers a kind of queue that is added later.
func TestTheQueueIsInTheTargetUnlessAnyServerIsNamed(t *testing.T) {
	var spec v1alpha1.PolicySpec
	spec.Retry.Queue.MaxEntries = 5
	require.True(t, QueueInTarget(&spec))
	for field, value := range reflect.ValueOf(&spec.Retry.Queue).Elem().Fields() {
		if value.Kind() == reflect.Pointer {
			value.Set(reflect.New(field.Type.Elem()))
			require.False(t, QueueInTarget(&spec), field.Name)
			value.SetZero()
		}
	}
}
