// Package cascadebed is a schema with every kind of cascade, random writes to it, and SELECT as the oracle of which keys changed.
package cascadebed

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
)

// The longest chain is tenant, shop, shelf, item, review, comment. A review is also reached through its author.
const tables = `
CREATE TABLE tenant (id INT PRIMARY KEY, n INT DEFAULT 0);
CREATE TABLE brand (id INT PRIMARY KEY, n INT DEFAULT 0);
CREATE TABLE person (name VARCHAR(20) PRIMARY KEY, tenant_id INT, n INT DEFAULT 0,
	FOREIGN KEY (tenant_id) REFERENCES tenant (id) ON DELETE CASCADE ON UPDATE SET NULL);
CREATE TABLE shop (id INT PRIMARY KEY, tenant_id INT, code VARCHAR(20) UNIQUE, n INT DEFAULT 0,
	FOREIGN KEY (tenant_id) REFERENCES tenant (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE coupon (id INT PRIMARY KEY, shop_code VARCHAR(30), n INT DEFAULT 0,
	FOREIGN KEY (shop_code) REFERENCES shop (code) ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE shelf (shop_id INT, place INT, n INT DEFAULT 0, PRIMARY KEY (shop_id, place),
	FOREIGN KEY (shop_id) REFERENCES shop (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE item (id INT PRIMARY KEY, shop_id INT, place INT, brand_id INT, state ENUM('new', 'sold') DEFAULT 'new', n INT DEFAULT 0,
	FOREIGN KEY (shop_id, place) REFERENCES shelf (shop_id, place) ON DELETE CASCADE ON UPDATE CASCADE,
	FOREIGN KEY (brand_id) REFERENCES brand (id) ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE tag (item_id INT, word VARCHAR(20), n INT DEFAULT 0, PRIMARY KEY (item_id, word),
	FOREIGN KEY (item_id) REFERENCES item (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE review (id INT PRIMARY KEY, item_id INT, author VARCHAR(20), n INT DEFAULT 0,
	FOREIGN KEY (item_id) REFERENCES item (id) ON DELETE CASCADE ON UPDATE CASCADE,
	FOREIGN KEY (author) REFERENCES person (name) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE comment (id INT PRIMARY KEY, review_id INT, reply_to INT, n INT DEFAULT 0,
	FOREIGN KEY (review_id) REFERENCES review (id) ON DELETE CASCADE ON UPDATE CASCADE,
	FOREIGN KEY (reply_to) REFERENCES comment (id) ON DELETE CASCADE)`

// watched has the keys of each table, and its columns. No rule watches shelf.
var watched = []struct {
	table, columns string
	keys           []string
}{
	{"tenant", "id, n", []string{"tenant:#{id}"}},
	{"brand", "id, n", []string{"brand:#{id}"}},
	{"person", "name, tenant_id, n", []string{"person:#{name}"}},
	{"shop", "id, tenant_id, code, n", []string{"shop:#{id}", "shops-of:#{tenant_id}"}},
	{"coupon", "id, shop_code, n", []string{"coupon:#{id}", "coupons-of:#{shop_code}"}},
	{"item", "id, shop_id, place, brand_id, state, n", []string{"item:#{id}", "shelf:#{shop_id}:#{place}", "items:#{brand_id}:#{state}"}},
	{"tag", "item_id, word, n", []string{"tags-of:#{item_id}"}},
	{"review", "id, item_id, author, n", []string{"review:#{id}", "reviews:#{item_id}:by:#{author}"}},
	{"comment", "id, review_id, reply_to, n", []string{"comment:#{id}", "replies:#{reply_to}"}},
}

// Rules are those of the schema.
func Rules() (rules []v1alpha1.Rule) {
	for _, w := range watched {
		rules = append(rules, v1alpha1.Rule{Name: w.table, Table: w.table, Keys: w.keys})
	}
	return rules
}

var placeholder = regexp.MustCompile(`#\{(\w+)\}`)

// keysAndRows selects each key with each row that gives it.
func keysAndRows() string {
	var selects []string
	for _, w := range watched {
		for _, key := range w.keys {
			selects = append(selects, fmt.Sprintf("SELECT BINARY CONCAT('%s'), BINARY JSON_ARRAY(%s) FROM %s",
				placeholder.ReplaceAllString(key, "', $1, '"), w.columns, w.table))
		}
	}
	return strings.Join(selects, " UNION ALL ")
}
