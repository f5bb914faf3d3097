package controllers

// A namespace is a tenant, and can make its own pods fail in any way. So what happens in one holds back that one alone.
const (
	// haltingVersionFaults is in how many namespaces a fault of the version halts them all.
	haltingVersionFaults = 2
	// haltingDoubts is how many doubtful faults it takes, and they must also outnumber those that passed.
	haltingDoubts = 3
)

// tally counts the outcomes of rollouts: of policies within a namespace, or of namespaces.
type tally struct{ passed, doubtful, versionFaults int }

func (t *tally) count(outcome stage) {
	switch outcome {
	case stagePassed:
		t.passed++
	case stageDoubtful:
		t.doubtful++
	case stageVersionFault:
		t.versionFaults++
	default:
	}
}

func (t tally) failed() int { return t.doubtful + t.versionFaults }

func (t tally) mostlyFails() bool { return t.failed() >= haltingDoubts && t.failed() > t.passed }

// outcome is that of a namespace as a whole.
func (t tally) outcome() stage {
	switch {
	case t.versionFaults > 0:
		return stageVersionFault
	case t.doubtful > t.passed:
		return stageDoubtful
	case t.passed > 0:
		return stagePassed
	}
	return stageApart
}

// outcomes has a tally for each namespace.
type outcomes map[string]tally

func (o outcomes) count(namespace string, outcome stage) {
	t := o[namespace]
	t.count(outcome)
	o[namespace] = t
}

func (o outcomes) holdBack(namespace string) bool {
	return o[namespace].versionFaults > 0 || o[namespace].mostlyFails()
}

func (o outcomes) haltAll() bool {
	var namespaces tally
	for _, t := range o {
		namespaces.count(t.outcome())
	}
	return namespaces.versionFaults >= haltingVersionFaults || namespaces.mostlyFails()
}
