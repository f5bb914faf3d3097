package policyfile

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Place is where an object stands in its file. The zero Place has every field on line 1.
type Place struct{ node *yaml.Node }

// Line is that of the field at a path such as spec.rules[0].keys, or else of the last field on the way to it.
func (p Place) Line(path string) int {
	_, line := p.find(path)
	return line
}

// LineQuotedIn is Line, but prefers a value under the path that the message quotes, or whose placeholder it does.
func (p Place) LineQuotedIn(message, path string) int {
	node, line := p.find(path)
	longest := 0
	var visit func(*yaml.Node)
	visit = func(n *yaml.Node) {
		if n.Kind == yaml.ScalarNode {
			if length := quotedLength(message, n.Value); length > longest {
				longest, line = length, n.Line
			}
		}
		for i, child := range n.Content {
			if n.Kind != yaml.MappingNode || i%2 == 1 {
				visit(child)
			}
		}
	}
	if node != nil {
		visit(node)
	}
	return line
}

// quotedLength is the length of the value if the message quotes it, 1 if it quotes only a placeholder of it, and else 0.
func quotedLength(message, value string) int {
	if strings.Contains(message, strconv.Quote(value)) {
		return 1 + len(value)
	}
	for _, rest := range strings.Split(value, "#{")[1:] {
		if name, _, _ := strings.Cut(rest, "}"); strings.Contains(message, strconv.Quote(name)) {
			return 1
		}
	}
	return 0
}

func (p Place) at(path string) Place {
	node, _ := p.find(path)
	return Place{node}
}

func (p Place) find(path string) (node *yaml.Node, line int) {
	if p.node == nil {
		return nil, 1
	}
	node, line = p.node, p.node.Line
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		name, value := child(node, step)
		if value == nil {
			break
		}
		node, line = value, name.Line
	}
	return node, line
}

// child returns a mapping's key and its value, or a list's item twice.
func child(node *yaml.Node, step string) (name, value *yaml.Node) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if i, err := strconv.Atoi(step); node.Kind == yaml.SequenceNode && err == nil && 0 <= i && i < len(node.Content) {
		return node.Content[i], node.Content[i]
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == step {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}
