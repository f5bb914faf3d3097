package controllers

import (
	"context"
	"crypto/sha256"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/worker"
)

// A worker runs in a tenant's namespace, so its answer is bounded in every direction.
const (
	answerTimeout  = 2 * time.Second
	maxAnswerBytes = 256 << 10
	maxTextBytes   = 2048
	maxListItems   = 256
)

var errNotAStatus = errors.New("the answer is not a worker's status")

// answer is a worker's report, which has a Ready condition, or why there is none.
type answer struct {
	report *v1alpha1.PolicyStatus
	err    error
}

// addressOf is where a pod serves its status, if its worker runs.
func addressOf(pod *corev1.Pod) (string, bool) {
	for _, container := range pod.Spec.Containers {
		if container.Name == workerContainer && len(container.Ports) > 0 && pod.Status.PodIP != "" && containerOf(pod).State.Running != nil {
			return net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(container.Ports[0].ContainerPort))), true
		}
	}
	return "", false
}

func ask(ctx context.Context, line *line) answer {
	body, err := line.status(ctx)
	if err != nil {
		return answer{err: withoutDetail(err)}
	}
	report, err := line.reports.parse(body)
	return answer{report: report, err: err}
}

// withoutDetail leaves out what the peer sent, and the local port, which would make every failure a new message.
func withoutDetail(err error) error {
	if bad, ok := errors.AsType[worker.BadAnswer](err); ok {
		return bad
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("no answer within %s", answerTimeout)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Err
	}
	return errNotAStatus
}

// reports reads the answers of one worker. Most of an answer is its conditions, which seldom change, so reports share those.
type reports struct {
	conditionsSum [sha256.Size]byte
	conditions    []metav1.Condition
}

// parse knows no field but the conditions, so a figure that is added to the API reaches status with no change here.
func (r *reports) parse(body []byte) (*v1alpha1.PolicyStatus, error) {
	sent := struct {
		*v1alpha1.PolicyStatus
		Conditions stdjson.RawMessage `json:"conditions"`
	}{PolicyStatus: &v1alpha1.PolicyStatus{}}
	if json.Unmarshal(body, &sent) != nil {
		return nil, errNotAStatus
	}
	if sum := sha256.Sum256(sent.Conditions); sum != r.conditionsSum {
		conditions, ok := parseConditions(sent.Conditions)
		if !ok {
			return nil, errNotAStatus
		}
		r.conditionsSum, r.conditions = sum, conditions
	}
	bound(reflect.ValueOf(sent.PolicyStatus))
	sent.PolicyStatus.Conditions = r.conditions
	return sent.PolicyStatus, nil
}

func parseConditions(text []byte) (conditions []metav1.Condition, ok bool) {
	if json.Unmarshal(text, &conditions) != nil {
		return nil, false
	}
	bound(reflect.ValueOf(&conditions))
	for i := range conditions {
		conditions[i].LastTransitionTime = metav1.Unix(1, 0) // the operator keeps the times of transitions itself
	}
	return conditions, len(metavalidation.ValidateConditions(conditions, nil)) == 0 && meta.FindStatusCondition(conditions, v1alpha1.ConditionReady) != nil
}

// bound cuts the texts and lists in a decoded value, and makes the texts safe for a terminal.
func bound(value reflect.Value) {
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.String:
		value.SetString(clip(value.String(), maxTextBytes))
	case reflect.Slice:
		if value.Len() > maxListItems {
			value.Set(reflect.AppendSlice(reflect.Zero(value.Type()), value.Slice(0, maxListItems)))
		}
		for i := range value.Len() {
			bound(value.Index(i))
		}
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Field(i); field.CanSet() {
				bound(field)
			}
		}
	case reflect.Map:
		for _, key := range value.MapKeys() {
			name, entry := reflect.New(key.Type()).Elem(), reflect.New(value.Type().Elem()).Elem()
			name.Set(key)
			entry.Set(value.MapIndex(key))
			value.SetMapIndex(key, reflect.Value{})
			bound(name)
			bound(entry)
			value.SetMapIndex(name, entry)
		}
	default:
	}
}

// clip makes one printable line of about limit bytes at most.
func clip(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
