// Package crd embeds the generated CRD, so that a policy file gets the same defaults and validation as on a cluster.
package crd

import _ "embed"

// Manifest is the CustomResourceDefinition, as YAML.
//
//go:embed unstale.dev_cacheconsistencypolicies.yaml
var Manifest []byte

// SharedSourceManifest is the same for a SharedSource.
//
//go:embed unstale.dev_sharedsources.yaml
var SharedSourceManifest []byte
