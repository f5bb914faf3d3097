package policyfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
)

// Entry is a policy, a SharedSource, or else a part of the input that cannot be read.
type Entry struct {
	File string
	// Kind and Name are empty for what is neither a policy nor a SharedSource.
	Kind, Name string
	Place      Place
	// Policy is set for a policy without Faults.
	Policy *policy.Policy
	Faults []Fault
}

// Fault is one reason for which a cluster would refuse an entry. Line is 0 where the file has none to point to.
type Fault struct {
	Line    int
	Message string
}

// ReadAll reads all that the paths lead to: files, folders and StandardInput. A policy may use the Secrets and ConfigMaps of any
// of them. A namespace that is not empty is treated as kubectl apply treats -n.
func ReadAll(paths []string, stdin io.Reader, namespace string) (entries []Entry) {
	r := reading{namespace: namespace, policyKind: policyKind, sharedKind: sharedKind}
	r.policyKind.schema, r.sharedKind.schema = sync.OnceValues(policyKind.schema), sync.OnceValues(sharedKind.schema)
	given := make([][]input, len(paths))
	for i, path := range paths {
		if !slices.Contains(paths[:i], path) {
			given[i] = readInputs(path, stdin)
		}
		for _, in := range given[i] {
			r.data = append(r.data, soundData(in)...)
		}
	}
	for _, in := range slices.Concat(given...) {
		entries = append(entries, r.entriesOf(in)...)
	}
	// An empty stream may be that of a renderer which has failed, and a folder may be the wrong one.
	wantsOurs := len(entries) == 0
	for i, path := range paths {
		if kinds, useful := survey(given[i], wantsOurs); !useful && !slices.Contains(paths[:i], path) {
			message := fmt.Sprintf("no document has kind: %s; the kinds found are %.64q", v1alpha1.Kind, kinds)
			entries = append(entries, Entry{File: shown(path), Faults: []Fault{{Message: message}}})
		}
	}
	return entries
}

// survey says whether the inputs hold anything that is checked, or else, unless wantsOurs, that a policy can use.
func survey(inputs []input, wantsOurs bool) (kinds []string, useful bool) {
	const most = 20
	for _, in := range inputs {
		useful = useful || in.err != nil
		for _, o := range in.objects {
			useful = useful || o.isOurs() || !wantsOurs && o.holdsData()
			if kind := cmp.Or(o.GetKind(), "(none)"); len(o.Object) > 0 && len(kinds) < most && !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds, useful
}

func (o object) holdsData() bool { return o.GetKind() == "Secret" || o.GetKind() == "ConfigMap" }

func (o object) checkData() error {
	_, err := collectAll([]object{o}, "")
	return err
}

// soundData leaves out what cannot be read. In a folder's file without a policy that may be another program's, or be encrypted.
func soundData(in input) []object {
	return slices.DeleteFunc(slices.Clone(in.objects), func(o object) bool { return !o.holdsData() || o.checkData() != nil })
}

// isOurs is also true of a policy whose kind is mistyped or lost.
func (o object) isOurs() bool {
	kind := o.GetKind()
	spec, _ := o.Object["spec"].(map[string]any)
	return strings.EqualFold(kind, v1alpha1.Kind) || kind == v1alpha1.SharedSourceKind || o.GroupVersionKind().Group == v1alpha1.GroupVersion.Group ||
		kind == "" && spec["rules"] != nil && (spec["source"] != nil || spec["target"] != nil)
}

// check finds what makes a document that is not ours unreadable.
func (o object) check() error {
	if _, has := o.Object["items"]; o.GetKind() == "List" && !has {
		return errors.New("a List has no items; put its objects under items")
	}
	return o.checkData()
}

type reading struct {
	namespace              string
	policyKind, sharedKind kind
	// data holds the Secrets and ConfigMaps of all inputs.
	data []object
}

func (r *reading) entriesOf(in input) (entries []Entry) {
	if in.err != nil {
		return []Entry{{File: in.path, Faults: []Fault{{lineIn(in.err), in.err.Error()}}}}
	}
	lines := map[[3]string]int{}
	for _, o := range in.objects {
		if err := o.check(); err != nil && (!in.inFolder || !o.holdsData() || slices.ContainsFunc(in.objects, object.isOurs)) {
			entries = append(entries, Entry{File: in.path, Faults: faultsOf(err, o.place)})
		}
		if !o.isOurs() {
			continue
		}
		entry := Entry{File: in.path, Kind: o.GetKind(), Name: o.GetName(), Place: o.place}
		id := [3]string{entry.Kind, cmp.Or(o.GetNamespace(), r.namespace), entry.Name}
		var err error
		if first, repeated := lines[id]; repeated && entry.Name != "" {
			err = refusedAt("metadata.name", fmt.Sprintf("line %d has a %s of the same name, which this one would replace; rename one", first, entry.Kind))
		} else {
			lines[id] = o.place.Line("")
			entry.Policy, err = r.admit(o, in)
		}
		entry.Faults = faultsOf(err, o.place)
		entries = append(entries, entry)
	}
	return entries
}

// admit gives no policy for a SharedSource.
func (r *reading) admit(o object, in input) (p *policy.Policy, err error) {
	switch own := o.GetNamespace(); {
	case o.GetKind() == v1alpha1.SharedSourceKind:
		return nil, admit(o.Object, r.sharedKind, new(v1alpha1.SharedSource))
	case o.GetKind() != v1alpha1.Kind:
		return nil, refusedAt("kind", fmt.Sprintf("kind is %.64q; write %s or %s", o.GetKind(), v1alpha1.Kind, v1alpha1.SharedSourceKind))
	case own != "" && r.namespace != "" && own != r.namespace:
		return nil, refusedAt("metadata.namespace", fmt.Sprintf("the policy is for namespace %q, but -n says %q; leave out -n", own, r.namespace))
	}
	beside := &documents{main: o.Unstructured}
	// The policy's own file comes last, and so counts most.
	beside.Memory, err = collectAll(slices.Concat(r.data, soundData(in)), cmp.Or(o.GetNamespace(), r.namespace))
	if err := cmp.Or(checkAnnotations(o.Object), err); err != nil {
		return nil, err
	}
	if p, err = admitPolicy(o.Object, r.policyKind, beside, in.path+".state"); err == nil {
		p.Namespace = cmp.Or(p.Namespace, r.namespace)
	}
	return p, err
}

func faultsOf(err error, place Place) (faults []Fault) {
	if err == nil {
		return nil
	}
	all, ok := errors.AsType[refused](err)
	if !ok {
		return []Fault{{place.Line(""), err.Error()}}
	}
	for _, fault := range all.faults {
		faults = append(faults, Fault{place.Line(fault.path), fault.message})
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return a.Line - b.Line })
	return faults
}

// lineMentions finds the line of a named mistake, which is surer than the parser's, or else the first that an error has.
var lineMentions = []*regexp.Regexp{regexp.MustCompile(`\(line (\d+) `), regexp.MustCompile(`\bline (\d+)`)}

func lineIn(err error) int {
	for _, mention := range lineMentions {
		if found := mention.FindStringSubmatch(err.Error()); found != nil {
			line, _ := strconv.Atoi(found[1])
			return line
		}
	}
	return 0
}
