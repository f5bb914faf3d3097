package cli

import (
	"context"

	"github.com/unstale/unstale/internal/inspect/judge"
	"github.com/unstale/unstale/internal/inspect/redisview"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql"
)

// withJudge opens the servers for the length of use.
func (s servers) withJudge(ctx context.Context, use func(*judge.Judge) error) error {
	from, tablesOf, err := s.rows(ctx)
	if err != nil {
		return err
	}
	defer from.Close()
	var config judge.Config
	if policy.HasMySQL(&s.policy.Spec) {
		config.Database = from
	}
	if config.Rules, err = rules.Compile(&s.policy.Spec, from.Traits().FoldsNames); err != nil {
		return err
	}
	if config.Tables, err = tablesOf(config.Rules); err != nil {
		return err
	}
	if config.Redis, err = redisview.Open(ctx, s.policy.Spec.Target.Redis.Redis, s.policy); err != nil {
		return err
	}
	defer config.Redis.Close()
	return use(judge.New(config))
}

// rows opens the source for reading rows. Where it can, it asks for nothing but SELECT, so that neither the binlog nor a broker
// need be ready.
func (s servers) rows(ctx context.Context) (source.Inspector, func(*rules.Set) ([]*row.Table, error), error) {
	spec := &s.policy.Spec
	if spec.Source.Shared != nil || !policy.HasMySQL(spec) {
		from, err := s.source(ctx)
		return from, func(set *rules.Set) ([]*row.Table, error) {
			head, err := from.Start(ctx, set)
			if err != nil {
				return nil, err
			}
			return head.Schema.Tables(), nil
		}, err
	}
	server := spec.Source.MySQL
	server.Database, server.ReadReplicas = policy.DefaultDatabase(spec), nil
	database, err := mysql.ConnectDatabase(ctx, server, s.policy)
	return database, func(set *rules.Set) ([]*row.Table, error) {
		catalog, _, err := database.Catalog(ctx, set, mysql.Catalog{})
		return catalog.Schema().Tables(), err
	}, err
}
