package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
)

var (
	// pureFunctions are the built-ins whose result follows from their arguments.
	pureFunctions = strings.Fields(`
		abs acos adddate addtime aes_decrypt aes_encrypt any_value ascii asin atan atan2 bin bin_to_uuid bit_count bit_length ceil ceiling
		char_func char_length character_length charset chr coalesce coercibility collation compress concat concat_ws conv convert convert_tz cos cot
		crc32 crc32c date date_add date_format date_sub datediff day dayname dayofmonth dayofweek dayofyear degrees elt exp export_set extract
		field find_in_set floor format format_bytes from_base64 from_days from_unixtime get_format greatest grouping hex hour if ifnull
		inet6_aton inet6_ntoa inet_aton inet_ntoa insert_func instr interval is_ipv4 is_ipv4_compat is_ipv4_mapped is_ipv6 is_uuid isnull
		json_array json_array_append json_array_insert json_compact json_contains json_contains_path json_depth json_detailed json_equals
		json_exists json_extract json_insert json_keys json_length json_memberof json_merge json_merge_patch json_merge_preserve
		json_normalize json_object json_overlaps json_pretty json_query json_quote json_remove json_replace json_schema_valid json_search
		json_set json_type json_unquote json_valid json_value last_day lcase least left length ln locate log log10 log2 lower lpad ltrim
		make_set makedate maketime mbrcontains mbrcoveredby mbrcovers mbrdisjoint mbrequals mbrintersects mbroverlaps mbrtouches mbrwithin md5
		microsecond mid minute mod month monthname natural_sort_key nullif nvl nvl2 oct octet_length ord period_add period_diff pi point
		position pow power quarter quote radians regexp_instr regexp_like regexp_replace regexp_substr repeat replace reverse right round
		rpad rtrim sec_to_time second sha sha1 sha2 sign sin soundex space sqrt st_area st_asbinary st_asgeojson st_astext st_aswkb st_aswkt
		st_buffer st_centroid st_contains st_crosses st_disjoint st_distance st_distance_sphere st_envelope st_equals st_geohash
		st_geomfromgeojson st_geomfromtext st_geomfromwkb st_intersects st_latitude st_length st_longitude st_overlaps st_pointfromtext
		st_srid st_touches st_transform st_within st_x st_y str_to_date strcmp subdate substr substring substring_index subtime tan time
		time_format time_to_sec timediff timestamp timestampadd timestampdiff to_base64 to_char to_days to_seconds trim truncate ucase
		uncompress uncompressed_length unhex unix_timestamp upper uuid_to_bin week weekday weekofyear weight_string year yearweek`)
	clockFunctions = strings.Fields(`
		curdate current_date current_time current_timestamp curtime localtime localtimestamp now sysdate utc_date utc_time utc_timestamp`)
	randomFunctions = strings.Fields(`rand random_bytes sys_guid uuid uuid_short uuid_v4 uuid_v7`)
	// dateLiterals are the names under which the parser gives DATE '2006-01-02' and its like.
	dateLiterals = []string{ast.DateLiteral, ast.TimeLiteral, ast.TimestampLiteral}
)

// judgeCall refuses a function that could read a table which the query does not name.
func (r *resolver) judgeCall(call *ast.FuncCallExpr) {
	name, shown := call.FnName.L, strings.ToUpper(call.FnName.O)+"()"
	switch {
	case call.Schema.L != "":
		r.fail(storedFunction(call.Schema.O + "." + call.FnName.O + "()"))
	case slices.Contains(clockFunctions, name), name == "unix_timestamp" && len(call.Args) == 0:
		r.warn(shown + " changes the result though no row changes; give the keys a TTL for as long as the result may lag")
	case slices.Contains(randomFunctions, name):
		r.warn(shown + " gives another result each time, and a key keeps one of them until a row changes; give the keys a TTL to vary it")
	case !slices.Contains(pureFunctions, name) && !slices.Contains(dateLiterals, name):
		r.fail(storedFunction(call.FnName.O + "()"))
	}
}

func storedFunction(name string) error {
	return fmt.Errorf("%.140q is a stored function, or depends on the connection, so what it reads is unknown; "+
		"put its SQL in the query, or the columns that it reads", name)
}
