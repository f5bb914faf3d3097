package schema

import (
	"encoding/json"
	"fmt"

	"github.com/unstale/unstale/internal/row"
)

const storedVersion = 1

// storedCatalog is a Catalog in a checkpoint.
type storedCatalog struct {
	Version    int               `json:"version"`
	Coverage   string            `json:"coverage,omitempty"`
	Layouts    []storedLayout    `json:"layouts,omitempty"`
	Charsets   map[string]string `json:"charsets,omitempty"`
	SideWrites []SideWrite       `json:"relays,omitempty"`
}

// storedLayout holds a definition once for all the shards that share it.
type storedLayout struct {
	Tables []row.TableName `json:"tables"`
	*Table
}

// MarshalJSON gives the same bytes for equal catalogs.
func (c *Catalog) MarshalJSON() ([]byte, error) {
	stored := storedCatalog{Version: storedVersion, Coverage: c.coverage, Charsets: c.charsets, SideWrites: c.sideWrites}
	positions := map[string]int{}
	for _, t := range c.All() {
		definition, err := json.Marshal(t)
		if err != nil {
			return nil, err
		}
		i, ok := positions[string(definition)]
		if !ok {
			i = len(stored.Layouts)
			positions[string(definition)] = i
			stored.Layouts = append(stored.Layouts, storedLayout{Table: t})
		}
		stored.Layouts[i].Tables = append(stored.Layouts[i].Tables, t.Name)
	}
	return json.Marshal(stored)
}

// UnmarshalJSON refuses a format that this release does not know.
func (c *Catalog) UnmarshalJSON(data []byte) error {
	var stored storedCatalog
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	if stored.Version != storedVersion {
		return fmt.Errorf("the stored table definitions have format %d, and this release reads format %d", stored.Version, storedVersion)
	}
	*c = *(&Catalog{coverage: stored.Coverage, charsets: stored.Charsets, sideWrites: stored.SideWrites}).clone()
	for _, layout := range stored.Layouts {
		if layout.Table == nil {
			continue
		}
		for _, name := range layout.Tables {
			c.set(layout.Named(name))
		}
	}
	return nil
}
