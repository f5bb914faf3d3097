package controllers

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed/kubebed"
)

func TestTheAPIServerRefusesWithAMessageToActOn(t *testing.T) {
	n := newTenant(t)
	n.create("shop")
	for spec, message := range map[string]string{
		"strategy: {secondDeleteDelay: 9999999999h}":                                                       "must be a duration from 0s to 1h",
		"strategy: {secondDeleteDelay: 1d}":                                                                "must be a duration from 0s to 1h",
		"strategy: {secondDeleteDelay: ''}":                                                                "must be a duration from 0s to 1h",
		"strategy: {secondDeleteDelay: -1s}":                                                               "must be a duration from 0s to 1h",
		"strategy: {maxDeletesPerSecond: 99999999999}":                                                     "maxDeletesPerSecond",
		"syncer: {resources: {limits: {memory: '1e999999999'}}}":                                           "must be an amount of memory",
		"syncer: {resources: {limits: {memory: 512m}}}":                                                    "must be an amount of memory",
		"syncer: {resources: {requests: {cpu: -1}}}":                                                       "must be a number of cores",
		"syncer: {embedded: false}":                                                                        "move embedded to spec.retryWorker",
		"syncer: {replicas: 0}":                                                                            "greater than or equal to 1",
		"source: {mysql: {address: 'mysql://root:pw@db:3306'}}":                                            "must be host:port",
		"source: {mysql: {address: 'db:99999'}}":                                                           "must be host:port",
		"source: {mysql: {secretRef: {name: ../other}}}":                                                   "secretRef.name",
		"source: {mysql: {secretRef: {username: a, usernameKey: b}}}":                                      "not both",
		"source: {mysql: {tls: {ca: {}}}}":                                                                 "exactly one of secretRef and configMapRef",
		"target: {redis: {addresses: []}}":                                                                 "give addresses, or a secretRef",
		"target: {redis: {addresses: ['a:1', 'b:1']}}":                                                     "set mode to Sentinel or Cluster",
		"target: {redis: {mode: Sentinel}}":                                                                "sentinel.masterName",
		"target: {redis: {mode: Cluster, database: 1}}":                                                    "only database 0",
		"retry: {queue: {redis: {mode: Sentinel, addresses: ['a:1']}}}":                                    "sentinel.masterName",
		"retry: {queue: {redis: {addresses: [a]}, pulsar: {address: b}}}":                                  "set only one of",
		"source: {mysql: {database: null}}":                                                                "set mysql with its database, or stream",
		"source: {stream: {format: Canal, database: a}}":                                                   "exactly one of rocketMQ",
		"source: {stream: {format: Debezium, database: a, timeZone: UTC, pulsar: {address: b, topic: c}}}": "only for Canal",
		"source: {stream: {format: Canal, database: a, pulsar: {address: 'pulsar://b', topic: c}}}":        "must be host:port",
		"rules: [{name: a, table: t, effects: [{}]}]":                                                      "exactly one of deleteField",
		"rules: [{name: a, table: t, lookups: [{table: u, match: {a: b}}]}]":                               "at least one of keys and effects",
		"rules: [{name: a, keys: [k]}]":                                                                    "tablePattern",
		"rules: [{name: a, table: t}]":                                                                     "keys",
		"rules: [{name: a, table: t, keys: [k]}, {name: a, table: u, keys: [k]}]":                          "Duplicate value",
	} {
		assert.ErrorContains(t, n.patch(n.sample("shop"), "spec: {"+spec+"}", client.DryRunAll), message, spec)
	}
	for _, spec := range []string{
		"strategy: {secondDeleteDelay: 1m0.5s}",
		"rules: [{name: a, table: t, keys: [k], effects: []}]",
		"syncer: {resources: {requests: {cpu: '0.5', memory: 1.5Gi}, limits: {cpu: 2}}}",
		"source: {mysql: {address: '[fd00::1]:3306'}}",
		"source: {mysql: {address: my_db}}",
		"source: {mysql: {database: null}, stream: {format: Canal, database: a, kafka: {brokers: [b], topic: c}}}",
		"target: {redis: {addresses: null, secretRef: {name: redis.v2}}}",
	} {
		assert.NoError(t, n.patch(n.policy("shop"), "spec: {"+spec+"}", client.DryRunAll), spec)
	}
}

func TestTheAPIServerAcceptsEverySample(t *testing.T) {
	n := newTenant(t)
	policies := 0
	require.NoError(t, filepath.WalkDir("../config/samples", func(path string, _ os.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		file, err := os.Open(path)
		require.NoError(t, err)
		for _, object := range kubebed.Objects(t, file) {
			if object.GroupVersionKind().Group == v1alpha1.GroupVersion.Group {
				policies++
				object.SetNamespace(n.namespace)
				assert.NoError(t, n.Admin.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict")), path)
			}
		}
		return file.Close()
	}))
	require.NotZero(t, policies)
}
