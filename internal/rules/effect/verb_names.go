package effect

import "slices"

// verbNames are stored in the retry queue, so a name never changes. A verb without a name is never queued.
var verbNames = [Read + 1]string{
	Delete:       "delete",
	DeleteLeased: "deleteLeased",
	DeleteField:  "deleteField",
	DeleteTagged: "deleteTagged",
	RaiseCounter: "raiseCounter",
	Publish:      "publish",
	AddToFilter:  "addToFilter",
	StepFilter:   "stepFilter",
}

// String is the name under which the verb is stored.
func (v Verb) String() string { return verbNames[v] }

// VerbNamed is the inverse of String, for the verbs that can be stored.
func VerbNamed(name string) (Verb, bool) {
	i := slices.Index(verbNames[:], name)
	return Verb(i), name != "" && i >= 0
}
