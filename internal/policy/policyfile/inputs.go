package policyfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
)

// StandardInput is the path that stands for it.
const StandardInput = "-"

var extensions = []string{".yaml", ".yml", ".json"}

// input is the objects of one file, or why they cannot be read.
type input struct {
	path    string
	objects []object
	err     error
	// inFolder says that nobody has named this file.
	inFolder bool
}

// readInputs reads a file, standard input, or the YAML and JSON files at any depth of a folder.
func readInputs(path string, stdin io.Reader) []input {
	if info, err := os.Stat(path); path != StandardInput && err == nil && info.IsDir() {
		w := walk{}
		w.folder(path, info)
		return w.inputs
	}
	read := readBounded
	if path == StandardInput {
		read = func(name string) ([]byte, error) { return readAll(name, stdin) }
	}
	raw, err := read(shown(path))
	return []input{inputOf(shown(path), raw, err)}
}

func shown(path string) string {
	if path == StandardInput {
		return "<stdin>"
	}
	return path
}

func inputOf(path string, raw []byte, err error) input {
	if err != nil {
		return input{path: path, err: fmt.Errorf("reading the policy: %w", err)}
	}
	objects, err := decodeObjects(raw)
	return input{path: path, objects: objects, err: err}
}

// walk follows links, which a mounted ConfigMap is made of, and enters each folder once.
type walk struct {
	inputs  []input
	entered []os.FileInfo
}

func (w *walk) folder(path string, info os.FileInfo) {
	if slices.ContainsFunc(w.entered, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
		return
	}
	w.entered = append(w.entered, info)
	entries, err := os.ReadDir(path)
	if err != nil {
		w.inputs = append(w.inputs, inputOf(path, nil, err))
	}
	for _, entry := range entries {
		name, inner := entry.Name(), filepath.Join(path, entry.Name())
		switch info, err := os.Stat(inner); {
		case name == ".git" || strings.HasPrefix(name, ".."): // the kubelet's own, which the links beside them lead into
		case err == nil && info.IsDir():
			w.folder(inner, info)
		case err != nil && filepath.Ext(name) == "": // a broken link, which may be to a folder
			w.inputs = append(w.inputs, inputOf(inner, nil, err))
		case !slices.Contains(extensions, strings.ToLower(filepath.Ext(name))):
		case err == nil && !info.Mode().IsRegular():
			w.inputs = append(w.inputs, inputOf(inner, nil, errors.New("it is no plain file; name it with -f")))
		default:
			w.file(inner)
		}
	}
}

// file passes over what is no YAML and does not speak of unstale, such as another program's template.
func (w *walk) file(path string) {
	raw, unread := readBounded(path)
	found := inputOf(path, raw, unread)
	found.inFolder = true
	text := bytes.ReplaceAll(raw, []byte{0}, nil) // which shows the words of any wide encoding
	mentions := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	if cmp.Or(unread != nil, found.err == nil, mentions(v1alpha1.GroupVersion.Group+"/"), mentions(v1alpha1.Kind), mentions(v1alpha1.SharedSourceKind)) {
		w.inputs = append(w.inputs, found)
	}
}
