package testbed

import (
	"fmt"
	"path/filepath"
)

// StartGalera starts a cluster of two MariaDB nodes. They begin as if both had gone down in one state, so that neither
// needs a state transfer and the programs for it.
func StartGalera(t T, flags ...string) (first, second *MySQL) {
	t.Helper()
	const cluster = "11111111-1111-1111-1111-111111111111"
	first, second = StartMySQL(t, MariaDB, flags...), StartMySQL(t, MariaDB, flags...)
	// Debian's server package brings the library with it.
	provider := filepath.Join(first.Value(t, "SELECT @@basedir"), "lib", "galera", "libgalera_smm.so")
	addresses := []string{FreeAddress(t), FreeAddress(t)}
	ids := []string{"aaaaaaaa-1111-1111-8111-111111111111", "bbbbbbbb-1111-1111-8111-111111111111"}
	view := fmt.Sprintf("#vwbeg\nview_id: 3 %[1]s 2\nbootstrap: 0\nmember: %[1]s 0\nmember: %[2]s 0\n#vwend\n", ids[0], ids[1])
	for i, node := range []*MySQL{first, second} {
		node.Stop(t)
		node.Write(t, filepath.Join("data", "grastate.dat"), "version: 2.1\nuuid: "+cluster+"\nseqno: 1\nsafe_to_bootstrap: 1\n")
		node.Write(t, filepath.Join("data", "gvwstate.dat"), "my_uuid: "+ids[i]+"\n"+view)
		node.Args = append(node.Args, "--wsrep-on=ON", "--wsrep-provider="+provider, "--wsrep-cluster-address=gcomm://"+addresses[1-i],
			"--wsrep-start-position="+cluster+":1", "--wsrep-sst-method=skip", "--wsrep-node-address="+addresses[i], "--innodb-autoinc-lock-mode=2",
			"--wsrep-provider-options=gcache.size=8M;pc.linger=PT0.1S;"+
				"gmcast.listen_addr=tcp://"+addresses[i]+";ist.recv_addr="+FreeAddress(t))
		node.launch(t)
	}
	first.awaitStatus(t, "wsrep_local_state_comment", "Synced")
	second.awaitStatus(t, "wsrep_local_state_comment", "Synced")
	return first, second
}

func (m *MySQL) awaitStatus(t T, name, want string) {
	t.Helper()
	Eventually(t, name+" is "+want, func() bool {
		var value string
		return m.Root.QueryRow("SHOW GLOBAL STATUS LIKE '"+name+"'").Scan(new(string), &value) == nil && value == want
	})
}
