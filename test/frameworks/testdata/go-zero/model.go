package main

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/zeromicro/go-zero/core/stores/sqlc"
	"github.com/zeromicro/go-zero/core/stores/sqlx"
)

// The keys are those of the model that goctl 1.9.2 generates for the table. goctl itself takes a minute to build.
const (
	idKey     = "cache:userAccount:id:%v"
	mobileKey = "cache:userAccount:mobile:%v"
	emailKey  = "cache:userAccount:email:%v"
	nameKey   = "cache:userAccount:tenantId:name:%v:%v"

	selectWhere = "SELECT id, city FROM user_account WHERE "
)

type account struct {
	ID   int64  `db:"id"`
	City string `db:"city"`
}

type model struct{ sqlc.CachedConn }

func (m model) byID(ctx context.Context, id int64) (found account, err error) {
	err = m.QueryRowCtx(ctx, &found, fmt.Sprintf(idKey, id), func(ctx context.Context, conn sqlx.SqlConn, row any) error {
		return selectByID(ctx, conn, row, id)
	})
	return found, err
}

func (m model) byMobile(ctx context.Context, mobile string) (account, error) {
	return m.byIndex(ctx, mobileKey, "mobile = ?", mobile)
}

func (m model) byEmail(ctx context.Context, email sql.NullString) (account, error) {
	return m.byIndex(ctx, emailKey, "email = ?", email)
}

func (m model) byName(ctx context.Context, tenant int64, name string) (account, error) {
	return m.byIndex(ctx, nameKey, "tenant_id = ? AND name = ?", tenant, name)
}

// byIndex caches the row's ID under the index's key, and the row under the ID's.
func (m model) byIndex(ctx context.Context, key, condition string, values ...any) (found account, err error) {
	keyOfID := func(id any) string { return fmt.Sprintf(idKey, id) }
	selectByIndex := func(ctx context.Context, conn sqlx.SqlConn, row any) (any, error) {
		err := conn.QueryRowCtx(ctx, row, selectWhere+condition, values...)
		return found.ID, err
	}
	err = m.QueryRowIndexCtx(ctx, &found, fmt.Sprintf(key, values...), keyOfID, selectByIndex, selectByID)
	return found, err
}

func selectByID(ctx context.Context, conn sqlx.SqlConn, row, id any) error {
	return conn.QueryRowCtx(ctx, row, selectWhere+"id = ?", id)
}
