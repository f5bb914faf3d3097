package policyfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// The limits on a file's content. Values and text are counted with every alias written out.
const (
	maxDocuments = 10_000
	maxValues    = 300_000
	maxText      = 2 * maxFileSize
	// maxMarks bounds the parser's own memory. No entry of a list or a map can do without one of marks.
	maxMarks = 1_000_000
	marks    = ",:-?[{"
)

const onlyThePolicy = "give a file with only the policy and what it names"

// checkSyntax refuses what would be too much for kubectl's decoder, and a repeated field, of which that would silently keep only the
// last. Its errors number lines from the top of the file. It returns the documents that are not empty, for their lines.
func checkSyntax(text []byte) (documents []*yaml.Node, err error) {
	count := 0
	for _, mark := range []byte(marks) {
		count += bytes.Count(text, []byte{mark})
	}
	if count > maxMarks {
		return nil, fmt.Errorf("it has %d of the characters %s and the limit is %d; %s", count, marks, maxMarks, onlyThePolicy)
	}
	m := measurer{anchors: map[*yaml.Node]extent{}}
	for number, decoder := 1, yaml.NewDecoder(bytes.NewReader(text)); ; number++ {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, fmt.Errorf("%w%s", withoutValues(err), mistakeIn(text))
		case number > maxDocuments:
			return nil, fmt.Errorf("it has more than %d documents; %s", maxDocuments, onlyThePolicy)
		}
		if err := m.add(&document); err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && document.Content[0].ShortTag() != "!!null" {
			documents = append(documents, document.Content[0])
		}
	}
}

type extent struct{ values, text int }

// measurer adds up a file's nodes, without following an alias twice.
type measurer struct {
	total   extent
	anchors map[*yaml.Node]extent
}

func (m *measurer) add(node *yaml.Node) error {
	before, own := m.total, extent{1, len(node.Value)}
	if node.Kind == yaml.AliasNode {
		var whole bool
		if own, whole = m.anchors[node.Alias]; !whole {
			return fmt.Errorf("line %d has an alias inside its own anchor; remove it", node.Line)
		}
	}
	m.total = extent{before.values + own.values, before.text + own.text}
	if m.total.values > maxValues || m.total.text > maxText {
		return fmt.Errorf("with its aliases written out, it passes the limit of %d keys and values or %d MiB at line %d; %s",
			maxValues, maxText>>20, node.Line, onlyThePolicy)
	}
	if err := checkKeys(node); err != nil {
		return err
	}
	for _, child := range node.Content {
		if err := m.add(child); err != nil {
			return err
		}
	}
	if node.Anchor != "" {
		m.anchors[node] = extent{m.total.values - before.values, m.total.text - before.text}
	}
	return nil
}

// checkKeys does in one pass what the YAML library does by comparing every pair of keys.
func checkKeys(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	type name struct {
		kind yaml.Kind
		text string
	}
	lines := map[name]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if first, repeated := lines[name{key.Kind, key.Value}]; repeated {
			return withoutValues(fmt.Errorf("line %d: mapping key %.256q already defined at line %d", key.Line, key.Value, first))
		}
		lines[name{key.Kind, key.Value}] = key.Line
	}
	return nil
}
