package redisclient

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const masterInfo = "# Server\r\nrun_id:a\r\n# Replication\r\nrole:master\r\nmaster_replid:1\r\nmaster_replid2:0\r\n"

func TestWhichServersAreTheSame(t *testing.T) {
	for info, differs := range map[string]bool{
		"run_id:a\r\nmaster_replid:2\r\n":                                          false, // it got its first replica
		"run_id:b\r\nmaster_replid:1\r\n":                                          false, // another proxy of the service
		"run_id:b\r\nmaster_replid:2\r\nmaster_replid2:1\r\n":                      true,
		"run_id:b\r\nrole:slave\r\nmaster_link_status:up\r\nmaster_replid:1\r\n":   false,
		"run_id:b\r\nrole:slave\r\nmaster_link_status:down\r\nmaster_replid:1\r\n": true,
		"": false,
	} {
		require.Equal(t, differs, identityIn(masterInfo).differs(identityIn(info)), info)
	}
}

func FuzzInfo(f *testing.F) {
	for _, seed := range []string{masterInfo, "master_replid:", "run_id\n:\nrole:slave", "kvrocks_version:2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, info string) {
		found := identityIn(info)
		require.False(t, found.differs(found))
		for _, name := range found.names {
			require.NotEmpty(t, name)
			require.NotContains(t, name, "\n")
			require.Contains(t, info, name)
		}
	})
}
