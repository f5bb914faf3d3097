package policyfile

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

const stateFileVersion = 1

// stateFile is what `unstale run` remembers outside Redis.
type stateFile struct {
	Version int `json:"version"`
	// Started maps each state ID that has had a checkpoint to its policy's full name.
	Started map[string]string `json:"started"`
}

// startMarker is one policy's entry in a state file.
type startMarker struct {
	path, stateID, policy string
}

// Started is also true if the policy ran under another state ID, since what changed in between is a gap.
func (m startMarker) Started() (bool, error) {
	state, err := m.read()
	_, known := state.Started[m.stateID]
	return known || slices.Contains(slices.Collect(maps.Values(state.Started)), m.policy), err
}

func (m startMarker) MarkStarted() error {
	state, err := m.read()
	if err != nil || state.Started[m.stateID] == m.policy {
		return err
	}
	started := map[string]string{}
	maps.Copy(started, state.Started)
	started[m.stateID] = m.policy
	if err := writeAtomically(m.path, stateFile{Version: stateFileVersion, Started: started}); err != nil {
		return problem.Stalled(v1alpha1.ReasonStateUnreadable, "cannot write the state file: %w; give --state-file a lasting path that can be written", err)
	}
	return nil
}

func (m startMarker) read() (stateFile, error) {
	var state stateFile
	raw, err := os.ReadFile(m.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return state, nil
	case err != nil:
		return state, problem.Stalled(v1alpha1.ReasonStateUnreadable, "cannot read the state file: %w; mend it, or give --state-file another path", err)
	case json.Unmarshal(raw, &state) != nil || state.Version < 1:
		return stateFile{}, problem.Stalled(v1alpha1.ReasonStateUnreadable,
			"%s is not a state file of unstale's; give --state-file another path, or delete it and ask for a sweep", m.path)
	case state.Version > stateFileVersion:
		return stateFile{}, problem.Stalled(v1alpha1.ReasonStateUnreadable,
			"%s has format %d, and this unstale reads up to %d; run a newer one", m.path, state.Version, stateFileVersion)
	}
	return state, nil
}

func writeAtomically(path string, state stateFile) error {
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(json.NewEncoder(draft).Encode(state), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
