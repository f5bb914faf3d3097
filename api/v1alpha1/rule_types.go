package v1alpha1

import "encoding/json"

// Rule says which keys come from the rows of a table, or from those of a query's tables.
// +kubebuilder:validation:XValidation:rule="(has(self.table) ? 1 : 0) + (has(self.tablePattern) ? 1 : 0) + (has(self.query) ? 1 : 0) == 1",message="give exactly one of table and tablePattern, or else a query"
// +kubebuilder:validation:XValidation:rule="!has(self.query) || !(has(self.values) || has(self.lookups) || has(self.columns) || has(self.when) || has(self.filter) || has(self.warmUp))",message="a rule with a query cannot have values, lookups, columns, when, filter or warmUp; put the tables and conditions in the query, and the keys under keys"
// +kubebuilder:validation:XValidation:rule="(has(self.keys) ? size(self.keys) : 0) + (has(self.values) ? size(self.values) : 0) + (has(self.effects) ? size(self.effects) : 0) + (has(self.lookups) ? size(self.lookups) : 0) > 0",message="give at least one of keys, values, effects and lookups"
// +kubebuilder:validation:XValidation:rule="(has(self.keys) ? size(self.keys) : 0) + (has(self.values) ? size(self.values) : 0) <= 32",message="a rule has at most 32 keys and values together"
// +kubebuilder:validation:XValidation:rule="!has(self.filter) || !(has(self.when) || has(self.columns) || has(self.lookups)) && (has(self.keys) || has(self.values))",message="a filter must hear of every row, so its rule needs keys or values, and cannot have when, columns or lookups"
type Rule struct {
	// Name identifies the rule in status, metrics and dead letters.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_][A-Za-z0-9._-]*$`
	Name string `json:"name"`
	// Database holds the table, and those of a query that name none. The default is that of source.
	// +kubebuilder:validation:MaxLength=64
	Database string `json:"database,omitempty"`
	// Table is the table's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Table string `json:"table,omitempty"`
	// TablePattern is a regular expression (RE2) that must match a table's whole name, such as order_[0-9]+. Tables
	// created later join in.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	TablePattern string `json:"tablePattern,omitempty"`
	// Query is the SELECT behind the cached value, with #{name} for each parameter. It is read, never run. The keys use its
	// parameters in place of columns.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=32768
	Query string `json:"query,omitempty"`
	// Each gives the parts of keys that no row holds, such as pages. The numbers of values may multiply to at most 4,096.
	// +kubebuilder:validation:MaxItems=8
	Each []Each `json:"each,omitempty"`
	// Keys are templates of keys to delete. #{column} is the column as SELECT spells it; anything else in #{…} is CEL.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=4096
	Keys []string `json:"keys,omitempty"`
	// Values are keys whose content is known. They are rewritten under the strategy Refresh, and else deleted like keys.
	// +kubebuilder:validation:MaxItems=32
	Values []Value `json:"values,omitempty"`
	// Effects are what a change does other than deleting single keys. Each has exactly one verb.
	// +kubebuilder:validation:MaxItems=16
	Effects []Effect `json:"effects,omitempty"`
	// Lookups get further keys from related rows of other tables.
	// +kubebuilder:validation:MaxItems=8
	Lookups []Lookup `json:"lookups,omitempty"`
	// Columns, if given, makes the rule ignore an update that changes none of them, nor a column that the rule reads.
	// +kubebuilder:validation:MaxItems=512
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=64
	Columns []string `json:"columns,omitempty"`
	// When is a CEL test. A change counts if it is true for the old row or the new one, or cannot be evaluated.
	// +kubebuilder:validation:MaxLength=2048
	When string `json:"when,omitempty"`
	// Leases declares that readers take a lease before they fill a key. Whatever deletes a key then removes its lease too,
	// so that a fill which began before the change is refused.
	Leases bool `json:"leases,omitempty"`
	// Copies is the number of copies that readers keep of each key, beside the key itself, to spread a hot key over the
	// masters of a cluster. They are deleted with it.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=64
	Copies int32 `json:"copies,omitempty"`
	// Filter keeps a Bloom filter of the rule's keys and values, by which clients tell that a key has no row.
	Filter *Filter `json:"filter,omitempty"`
	// WarmUp fills the rule's values from its table.
	WarmUp *WarmUp `json:"warmUp,omitempty"`
	// Sweep says how the rule's keys are found when a change's rows are unknown.
	Sweep RuleSweep `json:"sweep,omitzero,omitempty"`
}

// Each is a placeholder that takes every value of a range or of a list.
// +kubebuilder:validation:XValidation:rule="has(self.from) == has(self.to) && has(self.from) != has(self.values)",message="give either from and to, or values"
type Each struct {
	// Name is what the keys have in #{…}. It hides a column of the same name.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_]*$`
	Name string `json:"name"`
	// From is the first number of a range.
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	From *int32 `json:"from,omitempty"`
	// To is its last number.
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	To *int32 `json:"to,omitempty"`
	// Values are texts or whole numbers.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4096
	Values []EachValue `json:"values,omitempty"`
}

// EachValue is a text, or the digits of a whole number.
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
type EachValue struct {
	Text string `json:"-"`
}

// UnmarshalJSON takes a number of any size, so that whatever the API server stores can be read.
func (v *EachValue) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &v.Text)
	}
	return json.Unmarshal(data, (*json.Number)(&v.Text))
}

// MarshalJSON writes a number as text, which means the same.
func (v EachValue) MarshalJSON() ([]byte, error) { return json.Marshal(v.Text) }

// Filter sizes and paces a rule's existence filter.
type Filter struct {
	// ExpectedKeys is the number of rows times the number of keys and values, with room to grow. Each takes 10 bits in
	// Redis. Up to this many, under 1% of absent keys pass; beyond it more do, but no present key is ever denied.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000000
	ExpectedKeys int32 `json:"expectedKeys"`
	// RowsPerSecond is how fast the table is read to build the filter.
	// +kubebuilder:default=10000
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	RowsPerSecond int32 `json:"rowsPerSecond,omitempty"`
}

// RuleSweep says how one rule is swept.
type RuleSweep struct {
	// Disabled turns sweeps off. A miss then raises Degraded until a person acknowledges it.
	Disabled bool `json:"disabled,omitempty"`
	// OwnsPattern declares that every key which fits the rule's templates is the rule's, also where a text column would
	// have to hold a separator. Without it such keys are left, counted and reported.
	OwnsPattern bool `json:"ownsPattern,omitempty"`
	// SkipOnlineSchemaChange declares that the table swap of gh-ost or pt-online-schema-change keeps every row as it was,
	// and so needs no sweep.
	SkipOnlineSchemaChange bool `json:"skipOnlineSchemaChange,omitempty"`
}
