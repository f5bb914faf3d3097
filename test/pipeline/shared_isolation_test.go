package pipeline

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// tap passes connections on, and keeps all that the server sends on each.
type tap struct {
	mu       sync.Mutex
	received []*bytes.Buffer
}

type tapWriter struct {
	*tap
	buffer *bytes.Buffer
}

func (w tapWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.buffer.Write(p)
}

func (p *tap) start(t *testing.T, upstream string) (address string) {
	listener, err := net.Listen("tcp", testbed.FreeAddress(t))
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", upstream)
			if err != nil {
				client.Close()
				continue
			}
			kept := tapWriter{p, new(bytes.Buffer)}
			p.mu.Lock()
			p.received = append(p.received, kept.buffer)
			p.mu.Unlock()
			go func() { _, _ = io.Copy(server, client); server.Close() }()
			go func() { _, _ = io.Copy(io.MultiWriter(kept, client), server); client.Close() }()
		}
	}()
	return listener.Addr().String()
}

func (p *tap) text() (all string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, buffer := range p.received {
		all += buffer.String()
	}
	return all
}

// Every name and value of the other tenant's holds "hush". $OWN is the member's database.
const neighbour = `
	CREATE TABLE hush_table(hush_id INT PRIMARY KEY, hush_text VARCHAR(40), hush_kind ENUM('hush_label')) COMMENT 'hush comment';
	INSERT INTO hush_table VALUES (1, 'hush value', 'hush_label'), (2, 'hush two', NULL), (3, 'hush three', NULL);
	BEGIN; UPDATE hush_table SET hush_text = 'hush shared transaction'; UPDATE $OWN.item SET sku = 'our own value' WHERE id = 1; COMMIT;
	UPDATE $OWN.item i JOIN hush_table h ON h.hush_id = i.id SET i.qty = 7, h.hush_text = 'hush joined' WHERE h.hush_text LIKE 'hush%';
	UPDATE $OWN.item SET qty = 8 /* hush remark */ WHERE id = 2;
	XA START 'hush xid'; UPDATE hush_table SET hush_text = 'hush xa'; UPDATE $OWN.item SET qty = 9 WHERE id = 3;
	XA END 'hush xid'; XA PREPARE 'hush xid'; XA COMMIT 'hush xid';
	BEGIN; UPDATE $OWN.item SET qty = 10 WHERE id = 3; SAVEPOINT hush_point; DELETE FROM hush_table; ROLLBACK TO hush_point; COMMIT;
	CREATE USER hush_user IDENTIFIED BY 'hush password'; GRANT SELECT ON hush_db.* TO hush_user;
	ALTER TABLE hush_table ADD hush_more INT; ALTER TABLE $OWN.item ADD ours INT /* hush */ COMMENT 'hush';
	CREATE TABLE $OWN.child(id INT, CONSTRAINT up FOREIGN KEY (id) REFERENCES hush_db.hush_table(hush_id) ON DELETE CASCADE);
	DELETE FROM hush_table WHERE hush_id = 3;
	CREATE TABLE $OWN.alike LIKE hush_table; CREATE TABLE hush_alike LIKE $OWN.item; CREATE TABLE hush_copy SELECT * FROM hush_table;
	CREATE VIEW $OWN.peek AS SELECT hush_text FROM hush_db.hush_table; CREATE VIEW hush_view AS SELECT * FROM $OWN.item;
	CREATE TRIGGER $OWN.note AFTER DELETE ON $OWN.child FOR EACH ROW UPDATE hush_db.hush_copy SET hush_text = 'hush fired';
	CREATE TRIGGER hush_trigger AFTER DELETE ON hush_copy FOR EACH ROW UPDATE $OWN.item SET qty = 0;
	CREATE PROCEDURE hush_procedure() SELECT 'hush body'; DROP PROCEDURE hush_procedure;
	SET binlog_format = STATEMENT;
	UPDATE hush_table SET hush_text = 'hush statement'; SET @hush = 'hush variable';
	UPDATE $OWN.item SET qty = (SELECT COUNT(hush_text) FROM hush_table WHERE LENGTH(hush_text) > LENGTH(@hush)) WHERE id = 4;
	UPDATE $OWN.item i, hush_table h SET i.qty = 1, h.hush_text = 'hush both' WHERE i.id = h.hush_id;
	SET binlog_format = ROW;
	CREATE TABLE $OWN.leaving(id INT); RENAME TABLE $OWN.leaving TO hush_arrived, hush_alike TO hush_renamed;
	CREATE TABLE $OWN.leaving(id INT); ALTER TABLE $OWN.leaving RENAME hush_db.hush_moved;
	TRUNCATE hush_copy; DROP TABLE $OWN.child, hush_copy, $OWN.alike; CREATE DATABASE hush_second; DROP DATABASE hush_second;
	UPDATE $OWN.item SET sku = 'our last value' WHERE id = 5`

func TestAMemberReceivesNothingOfAnotherTenant(t *testing.T) {
	t.Parallel()
	for flavor, flags := range map[testbed.Flavor][]string{
		testbed.MySQL84: {"--binlog-rows-query-log-events", "--binlog-row-metadata=FULL", "--binlog-checksum=NONE"},
		testbed.MySQL80: {"--binlog-transaction-compression"},
		testbed.MariaDB: {"--binlog-annotate-row-events", "--log-bin-compress", "--log-bin-compress-min-len=10", "--binlog-row-metadata=FULL"},
	} {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			s, shared := sharingShop(t, flavor, append(flags, "--binlog-ignore-db=hush_unlogged", "--binlog-ignore-db=unlogged")...)
			s.sql("CREATE DATABASE hush_db")
			shared.Grant("hush-tenant", "hush_db")
			shared.Spec.PlainText, shared.Spec.CertSecretRef = true, nil
			relay, link := shared.StartRelay(t), new(tap)
			s.join(shared)
			s.spec.Source.Shared.Addresses = []string{link.start(t, relay.Address)}
			s.run()
			before := s.cache.Dump(ctx, "unstale:{default.shop}:checkpoint").Val()

			s.fill("item:5")
			s.mysql.Exec(t, "hush_db", strings.ReplaceAll(neighbour, "$OWN", s.database))
			s.awaitGone("item:5")
			s.settle()

			// The same again on a catch-up stream, of a relay that has seen none of it.
			s.Kill(t)
			relay.Kill(t)
			// A look ahead for DDL may read the same changes once more, so the counts are not exact.
			live := strings.Count(link.text(), "our last value")
			require.Positive(t, live, "the live stream did not pass the tap")
			relay.Start(t)
			require.NoError(t, s.cache.RestoreReplace(ctx, "unstale:{default.shop}:checkpoint", 0, before).Err())
			s.Start(t)
			s.settle()

			// The relay's own message for this lists the server's filters.
			shared.Spec.Grants[0].Databases = append(shared.Spec.Grants[0].Databases, "unlogged")
			shared.Rewrite(t)
			relay.Await(t, "the platform is told why", func(status v1alpha1.SharedSourceStatus) bool {
				return strings.Contains(status.Conditions[1].Message, "hush_unlogged")
			})
			s.Await(t, "the member is refused", func(status v1alpha1.PolicyStatus) bool {
				return strings.Contains(status.Conditions[0].Message, "cannot serve this policy just now (SourceMisconfigured)")
			})

			received := link.text()
			require.Greater(t, strings.Count(received, "our last value"), live, "the catch-up stream did not pass the tap")
			if at := strings.Index(strings.ToLower(received), "hush"); at >= 0 {
				t.Fatalf("the member received %q", received[max(0, at-100):min(len(received), at+100)])
			}
		})
	}
}

func TestACascadeFromAnotherDatabaseIsAMissOfItsTableAlone(t *testing.T) {
	t.Parallel()
	for _, flavor := range []testbed.Flavor{testbed.MySQL80, testbed.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			s, shared := sharingShop(t, flavor)
			s.sql(`CREATE DATABASE far; CREATE TABLE far.region(id INT PRIMARY KEY); CREATE TABLE far.unrelated(id INT);
				CREATE TABLE far.maker(id INT PRIMARY KEY, region INT, note INT, FOREIGN KEY (region) REFERENCES far.region(id) ON DELETE CASCADE);
				INSERT INTO far.region SELECT id FROM item; INSERT INTO far.maker SELECT id, id, 0 FROM item;
				CREATE TABLE line(id INT PRIMARY KEY, CONSTRAINT far FOREIGN KEY (id) REFERENCES far.maker(id) ON DELETE CASCADE);
				INSERT INTO line SELECT id FROM item; ALTER TABLE item ADD FOREIGN KEY (id) REFERENCES line(id) ON DELETE CASCADE;
				CREATE TABLE apart(id INT PRIMARY KEY); INSERT INTO apart VALUES (1), (2)`)
			s.spec.Rules = append(s.spec.Rules, v1alpha1.Rule{Name: "apart", Table: "apart", Keys: []string{"apart:#{id}"}})
			shared.StartRelay(t)
			s.join(shared)
			s.run()
			s.sql("INSERT INTO far.unrelated VALUES (1); DELETE FROM far.unrelated; UPDATE far.maker SET note = 1; ALTER TABLE far.maker ADD more INT")
			s.requireExact()

			s.fill(append(items(1, 100), "apart:1")...)
			s.sql("DELETE FROM far.region WHERE id = 10")
			s.awaitGone("item:10")
			s.settle()
			s.requireKept("item:11", "apart:1")

			// A write that is logged as text leaves the database by one key, and returns by another.
			s.sql(`CREATE TABLE top(id INT PRIMARY KEY); INSERT INTO top SELECT id FROM item;
				ALTER TABLE far.region ADD FOREIGN KEY (id) REFERENCES ` + s.database + `.top(id) ON DELETE CASCADE`)
			s.settle()
			s.fill("item:11", "item:12", "apart:1")
			s.sql("SET binlog_format = STATEMENT; DELETE FROM top WHERE id = 12")
			s.awaitGone("item:12")
			s.settle()
			s.fill("item:11", "apart:1")

			// The relay cannot know of a key that is gone by the time that it looks.
			s.Stop(t)
			s.sql("DELETE FROM far.maker WHERE id = 11; ALTER TABLE line DROP FOREIGN KEY far")
			s.Start(t)
			s.awaitGone("item:11")
			s.settle()
			s.requireKept("apart:1")

			s.sql("ALTER TABLE apart ADD FOREIGN KEY (id) REFERENCES far.region(id) ON DELETE CASCADE")
			s.settle()
			s.fill("apart:2")
			s.sql("DELETE FROM far.region WHERE id = 2")
			s.awaitGone("apart:2")
		})
	}
}

func TestAMemberStopsIfItsRelayCannotFollowAForeignKey(t *testing.T) {
	t.Parallel()
	s, shared := sharingShop(t, testbed.MySQL84)
	s.sql("CREATE DATABASE far; CREATE TABLE far.maker(id INT PRIMARY KEY); INSERT INTO far.maker SELECT id FROM item")
	s.mysql.AddReader(t, shared.Secrets, "relay", s.database)
	s.sql("GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO relay")
	relay := shared.StartRelay(t)
	s.join(shared)
	s.run()

	s.sql("ALTER TABLE item ADD FOREIGN KEY (id) REFERENCES far.maker(id) ON DELETE CASCADE")
	s.AwaitCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonRelayUnreachable)
	relay.Await(t, "the platform is told what to grant", func(status v1alpha1.SharedSourceStatus) bool {
		return strings.Contains(status.Conditions[1].Message, "GRANT SELECT ON `far`.*")
	})
	s.sql("GRANT SELECT ON far.* TO relay")
	s.AwaitReady(t)
}
