package contract_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/contract"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/contract/vectors"
)

func TestNamesFollowTheVectors(t *testing.T) {
	file, err := vectors.Read()
	require.NoError(t, err)
	require.NotEmpty(t, file.Names)
	for _, want := range file.Names {
		key := string(want.Key)
		require.Equal(t, want.Slot, keyspace.Slot(key), "%q", key)
		require.Equal(t, string(want.Lease), keyspace.Lease(key))
		for i, name := range want.Copies {
			require.Equal(t, string(name), keyspace.Copy(key, i+1))
		}
	}
}

func TestSettingsFollowTheVectors(t *testing.T) {
	file, err := vectors.Read()
	require.NoError(t, err)
	want := file.Settings
	settings, err := contract.ParseSettings(want.Stored)
	require.NoError(t, err)
	for _, record := range want.Records {
		require.Equal(t, record.Name, settings.Masters.FreshnessKey(want.StateID, record.Slot))
	}
	drawn := map[int64]bool{}
	for range 1000 {
		drawn[settings.TTL.Draw()] = true
	}
	require.True(t, drawn[want.ShortestTTLMillis] && drawn[want.LongestTTLMillis])
	require.Len(t, drawn, int(want.LongestTTLMillis-want.ShortestTTLMillis+1))
	for _, text := range want.Refused {
		_, err := contract.ParseSettings([]byte(text))
		require.Error(t, err, text)
	}
}
