unstale:{39296}:shop.shop:checkpoint:
  hash:
    catalog: '{"version":1,"coverage":"ec6aa633c8723435","layouts":[{"tables":[{"database":"shop","name":"account"}],"columns":[{"name":"id","type":"int","notNull":true}],"primaryKey":["id"],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"brand"}],"columns":[{"name":"id","type":"int","notNull":true}],"primaryKey":["id"],"charset":"utf8mb4"},{"tables":[{"database":"shop","name":"coupon"}],"columns":[{"name":"id","type":"date","notNull":true}],"primaryKey":["id"],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"member"}],"columns":[{"name":"name","type":"varchar","length":20,"charset":"utf8mb4","notNull":true}],"primaryKey":["name"],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"offer"},{"database":"shop","name":"order_0"},{"database":"shop","name":"order_1"}],"columns":[{"name":"id","type":"int","notNull":true},{"name":"version","type":"int","notNull":true}],"primaryKey":["id"],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"product"}],"columns":[{"name":"id","type":"int","unsigned":true,"notNull":true,"autoIncrement":true},{"name":"brand_id","type":"int"},{"name":"sku","type":"char","length":8,"charset":"latin1"},{"name":"shelf","type":"int","unsigned":true,"zerofill":5},{"name":"price","type":"decimal","length":8,"scale":2},{"name":"doubled","type":"decimal","length":9,"scale":2,"generated":true,"virtual":true},{"name":"state","type":"enum","charset":"utf8mb4","labels":["draft","live"],"notNull":true},{"name":"version","type":"int","notNull":true}],"primaryKey":["id"],"foreignKeys":[{"name":"of_brand","columns":["brand_id"],"parent":{"database":"shop","name":"brand"},"parentColumns":["id"],"onDelete":"CASCADE","onUpdate":"SET NULL"}],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"stock"}],"columns":[{"name":"sku","type":"varchar","length":20,"charset":"utf8mb4","notNull":true},{"name":"amount","type":"int"}],"primaryKey":["sku"],"charset":"utf8mb4","watched":true}],"charsets":{"shop":"utf8mb4"},"relays":[{"name":{"database":"shop","name":"live_offer"},"to":{"tables":[{"database":"shop","name":"offer"}],"deletes":true,"assigns":["*"]}},{"name":{"database":"shop","name":"account"},"to":{"tables":[{"database":"shop","name":"offer"},{"database":"shop","name":"member"}],"routines":[{"database":"shop","name":"recount"}],"deletes":true,"assigns":["version"]},"partial":true}]}'
    catalogDigest: 1868b95c056a4143
    count:5U6BNFMGZZRI35O6I7SDFT3R2E: "323"
    count:W7Y74JR4FVZHTW3GPSDA7WCMID: "13"
    lineage: c231a1bc6c9b4f01bd2f49646dc426c11fe93488
    progress: '{"format":1,"position":{"server":"b0adb7c7-01f9-11f2-86da-02fc00000001","file":"binlog.000001","offset":4874,"gtids":"b0adb7c7-01f9-11f2-86da-02fc00000001:1-17","time":1798378311152,"anchor":{"offset":4843,"sum":3470490111}},"rules":"8549361ccd260d9c","account":"b77592264ce31dd7","sweeps":{"jobs":{"coupon":{"serial":1,"cause":"ALTER TABLE dropped, renamed or rewrote column id of shop.coupon","startedAt":"2026-12-27T13:31:33.883802243Z"},"item":{"serial":1,"cause":"shop.item was dropped","startedAt":"2026-12-27T13:31:33.865165266Z"},"member":{"serial":1,"cause":"a sweep was asked for by annotation","startedAt":"2026-12-27T13:31:24.845822832Z","finished":true,"deleted":1,"ambiguous":1},"offer/prefixes":{"serial":3,"cause":"changed rows have prefixes to delete","startedAt":"2026-12-27T13:31:40.165921521Z","prefixes":{"b2ZmZXI6MTp2aWV3Og==":1,"b2ZmZXI6Mjp2aWV3Og==":2,"b2ZmZXI6Mzp2aWV3Og==":3}},"stock":{"serial":1,"cause":"a sweep was asked for by annotation","startedAt":"2026-12-27T13:31:33.845997457Z"}},"misses":{"account":{"cause":"TRUNCATE ran on shop.account; the rule''s sweep is disabled","since":"2026-12-27T13:31:33.886294079Z"},"member":{"cause":"a sweep was asked for by annotation; the sweep left 1 keys that may be somebody else''s: if they are the rule''s, set its sweep.ownsPattern and ask for a sweep, and if not, list them in target.redis.protect","since":"2026-12-27T13:31:33.160727886Z"}},"pass":{"serials":{"coupon":1,"item":1,"stock":1},"placement":"f6c0da759fc6ace2","cursors":{"127.0.0.1:12136":{"lineage":"12b3fb077587fe0e659e027441a6f0fc6b505224","next":20060},"127.0.0.1:12136 leases":{"lineage":"12b3fb077587fe0e659e027441a6f0fc6b505224","done":true},"127.0.0.1:17987 leases":{"lineage":"c231a1bc6c9b4f01bd2f49646dc426c11fe93488","done":true}},"scanned":25500,"ambiguous":{"stock":4501}},"rules":["product","offer","order","item","coupon","account","member","stock"],"former":[{"database":"shop","name":"coupon","columns":[{"name":"id","type":"int"}],"primaryKey":[0]},{"database":"shop","name":"item","columns":[{"name":"id","type":"int"}],"primaryKey":[0]}]},"warmUps":{"member":{"cause":"the first start","startedAt":"2026-12-27T06:31:14.921408618-07:00","finished":true,"rows":1,"stored":1},"stock":{"cause":"the first start","startedAt":"2026-12-27T06:31:14.92140944-07:00","place":{"table":"stock","after":["YQ=="]},"rows":1,"stored":1}},"requests":{"unstale.dev/acknowledge-misses":"1","unstale.dev/sweep":"2"},"copies":{"product":{"now":2,"most":3}},"queueMark":"H7226QXIGXH5PZQKMQIDEMXDTS:19","retriesOpen":true}'
    slots: '[[8192,16383]]'
unstale:{42163}:shop.shop:checkpoint:
  hash:
    catalog: '{"version":1,"coverage":"ec6aa633c8723435","layouts":[{"tables":[{"database":"shop","name":"account"}],"columns":[{"name":"id","type":"int","notNull":true}],"primaryKey":["id"],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"brand"}],"columns":[{"name":"id","type":"int","notNull":true}],"primaryKey":["id"],"charset":"utf8mb4"},{"tables":[{"database":"shop","name":"coupon"}],"columns":[{"name":"id","type":"date","notNull":true}],"primaryKey":["id"],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"member"}],"columns":[{"name":"name","type":"varchar","length":20,"charset":"utf8mb4","notNull":true}],"primaryKey":["name"],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"offer"},{"database":"shop","name":"order_0"},{"database":"shop","name":"order_1"}],"columns":[{"name":"id","type":"int","notNull":true},{"name":"version","type":"int","notNull":true}],"primaryKey":["id"],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"product"}],"columns":[{"name":"id","type":"int","unsigned":true,"notNull":true,"autoIncrement":true},{"name":"brand_id","type":"int"},{"name":"sku","type":"char","length":8,"charset":"latin1"},{"name":"shelf","type":"int","unsigned":true,"zerofill":5},{"name":"price","type":"decimal","length":8,"scale":2},{"name":"doubled","type":"decimal","length":9,"scale":2,"generated":true,"virtual":true},{"name":"state","type":"enum","charset":"utf8mb4","labels":["draft","live"],"notNull":true},{"name":"version","type":"int","notNull":true}],"primaryKey":["id"],"foreignKeys":[{"name":"of_brand","columns":["brand_id"],"parent":{"database":"shop","name":"brand"},"parentColumns":["id"],"onDelete":"CASCADE","onUpdate":"SET NULL"}],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"stock"}],"columns":[{"name":"sku","type":"varchar","length":20,"charset":"utf8mb4","notNull":true},{"name":"amount","type":"int"}],"primaryKey":["sku"],"charset":"utf8mb4","watched":true}],"charsets":{"shop":"utf8mb4"},"relays":[{"name":{"database":"shop","name":"live_offer"},"to":{"tables":[{"database":"shop","name":"offer"}],"deletes":true,"assigns":["*"]}},{"name":{"database":"shop","name":"account"},"to":{"tables":[{"database":"shop","name":"offer"},{"database":"shop","name":"member"}],"routines":[{"database":"shop","name":"recount"}],"deletes":true,"assigns":["version"]},"partial":true}]}'
    catalogDigest: 1868b95c056a4143
    count:5U6BNFMGZZRI35O6I7SDFT3R2E: "324"
    count:W7Y74JR4FVZHTW3GPSDA7WCMID: "14"
    lineage: 12b3fb077587fe0e659e027441a6f0fc6b505224
    progress: '{"format":1,"position":{"server":"b0adb7c7-01f9-11f2-86da-02fc00000001","file":"binlog.000001","offset":4874,"gtids":"b0adb7c7-01f9-11f2-86da-02fc00000001:1-17","time":1798378311152,"anchor":{"offset":4843,"sum":3470490111}},"rules":"8549361ccd260d9c","account":"b77592264ce31dd7","sweeps":{"jobs":{"coupon":{"serial":1,"cause":"ALTER TABLE dropped, renamed or rewrote column id of shop.coupon","startedAt":"2026-12-27T13:31:33.883802243Z"},"item":{"serial":1,"cause":"shop.item was dropped","startedAt":"2026-12-27T13:31:33.865165266Z"},"member":{"serial":1,"cause":"a sweep was asked for by annotation","startedAt":"2026-12-27T13:31:24.845822832Z","finished":true,"deleted":1,"ambiguous":1},"offer/prefixes":{"serial":3,"cause":"changed rows have prefixes to delete","startedAt":"2026-12-27T13:31:40.165921521Z","prefixes":{"b2ZmZXI6MTp2aWV3Og==":1,"b2ZmZXI6Mjp2aWV3Og==":2,"b2ZmZXI6Mzp2aWV3Og==":3}},"stock":{"serial":1,"cause":"a sweep was asked for by annotation","startedAt":"2026-12-27T13:31:33.845997457Z"}},"misses":{"account":{"cause":"TRUNCATE ran on shop.account; the rule''s sweep is disabled","since":"2026-12-27T13:31:33.886294079Z"},"member":{"cause":"a sweep was asked for by annotation; the sweep left 1 keys that may be somebody else''s: if they are the rule''s, set its sweep.ownsPattern and ask for a sweep, and if not, list them in target.redis.protect","since":"2026-12-27T13:31:33.160727886Z"}},"pass":{"serials":{"coupon":1,"item":1,"stock":1},"placement":"f6c0da759fc6ace2","cursors":{"127.0.0.1:12136":{"lineage":"12b3fb077587fe0e659e027441a6f0fc6b505224","next":20060},"127.0.0.1:12136 leases":{"lineage":"12b3fb077587fe0e659e027441a6f0fc6b505224","done":true},"127.0.0.1:17987 leases":{"lineage":"c231a1bc6c9b4f01bd2f49646dc426c11fe93488","done":true}},"scanned":25500,"ambiguous":{"stock":4501}},"rules":["product","offer","order","item","coupon","account","member","stock"],"former":[{"database":"shop","name":"coupon","columns":[{"name":"id","type":"int"}],"primaryKey":[0]},{"database":"shop","name":"item","columns":[{"name":"id","type":"int"}],"primaryKey":[0]}]},"warmUps":{"member":{"cause":"the first start","startedAt":"2026-12-27T06:31:14.921408618-07:00","finished":true,"rows":1,"stored":1},"stock":{"cause":"the first start","startedAt":"2026-12-27T06:31:14.92140944-07:00","place":{"table":"stock","after":["YQ=="]},"rows":1,"stored":1}},"requests":{"unstale.dev/acknowledge-misses":"1","unstale.dev/sweep":"2"},"copies":{"product":{"now":2,"most":3}},"queueMark":"H7226QXIGXH5PZQKMQIDEMXDTS:19","retriesOpen":true}'
    slots: '[[0,8191]]'
unstale:{shop.shop}:failed-deletes:
  stream:
    groups:
      workers: 1798378300375-0
    messages:
      - id: 1798378311373-0
        fields:
          - v
          - "1"
          - key
          - order:4
      - id: 1798378311374-0
        fields:
          - v
          - "1"
          - key
          - order:abc
unstale:{shop.shop}:filter:v1:product:
  string: !!binary |
    AA7Js39Rm6oAAAAAAAAApwAAAaK3s2IeACAEAAAAABAAQHAARAECBIEQAFABBAAABIAQAE
    ABIgQQAAgADAACAAEAAIQAiABBAAQ=
unstale:{shop.shop}:retry:dead:
  hash:
    2ed5dac85f56bb27d309fb300221ca3a: '{"v":1,"verb":"deleteLeased","key":"cHJvZHVjdDox","rule":"product","templates":"79f1a3ac","attempts":2,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:40.160562458Z","lastFailedAt":"2026-12-27T13:31:49.408588331Z"}'
    7abfcb6b2e223392ba8b71f64c141f71: '{"v":1,"verb":"deleteLeased","key":"b3JkZXI6MQ==","rule":"order","templates":"779f0a2c","attempts":2,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:40.172655725Z","lastFailedAt":"2026-12-27T13:31:49.208435125Z"}'
    28b3df0b9e65737ce6685c4dc5ab6eca: '{"v":1,"verb":"deleteLeased","key":"dGVhc2VyOjE=","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:40.166207147Z","lastFailedAt":"2026-12-27T13:31:47.797469701Z"}'
    70c0ba3598f734df689d6852d679e66d: '{"v":1,"published":true,"unreadable":"WyJ2IiAiOTkiICJrZXkiICJvcmRlcjoxIl0=","attempts":0,"error":"the message has a version that this unstale does not know; publish it with v set to 1","firstFailedAt":"2026-12-27T13:31:40.389341158Z","lastFailedAt":"2026-12-27T13:31:40.389352595Z"}'
    461a645643b5400a58e7ace7ebe83937: '{"v":1,"verb":"publish","key":"b2ZmZXJz","arg":"MQ==","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM No permissions to access a channel","firstFailedAt":"2026-12-27T13:31:40.172340134Z","lastFailedAt":"2026-12-27T13:31:48.099171506Z"}'
    674ed8d24729266b4c2744307000ac42: '{"v":1,"verb":"deleteTagged","key":"dGFnOjE=","arg":"MCBwYWdlOio=","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:40.167963026Z","lastFailedAt":"2026-12-27T13:31:49.608633316Z"}'
    493547443fd9145195f6e503fba9da82: '{"v":1,"verb":"delete","key":"bm9ib2R5J3M6/w==","published":true,"attempts":0,"error":"no rule could produce this key; correct the application or add a rule","firstFailedAt":"2026-12-27T13:31:40.374670397Z","lastFailedAt":"2026-12-27T13:31:40.388892799Z"}'
    a10adfcf0020454e7621c6486eaefb9e: '{"v":1,"verb":"raiseCounter","key":"Z2VuZXJhdGlvbjox","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:40.17088287Z","lastFailedAt":"2026-12-27T13:31:49.003881515Z"}'
    anchor: ""
    e07eee916166bd6db5105a398ed6bcb6: '{"v":1,"verb":"deleteField","key":"cHJpY2Vz","arg":"MQ==","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:40.166226035Z","lastFailedAt":"2026-12-27T13:31:49.208434824Z"}'
unstale:{shop.shop}:retry:live:
  hash:
    2b50a2a2dd6fd1a7dd64c484294db141: "0"
    3ceb5563194917e7cb77911a6b1abfb4: "0"
    8d437d7900c9e8a00b6f1975f58a3084: "0"
    69c4aa651b6153dc9ae07dc8c318925d: "0"
    99fa8ed2fceb5b2668a72f75a46e36f7: "0"
    0906cb556bf90b4546dc916746e9cd05: "0"
    4387c7cc2f4175a560c1356c4cb1b714: "0"
    anchor: ""
    c1f541b2197584718e99a756a81bb778: "0"
    caa8c0a279f6b128c19becdda482436c: "0"
    d7cac3b0907a1bdd4090f19cc6fddff4: "0"
    d7cc5ab43edb17cdef855e69aae9b58c: "0"
    ebb398a96a48acf54cd53b42c48440b6: "0"
    ef2ace73708762069c7e8a0f36b23933: "0"
    f7d6c19c46dd3477ad56fbc30c29e1c9: "0"
unstale:{shop.shop}:retry:ready:
  stream:
    groups:
      workers: 1798378310155-0
    messages:
      - id: 1798378311143-0
        fields:
          - id
          - 2b50a2a2dd6fd1a7dd64c484294db141
          - entry
          - '{"v":1,"verb":"deleteLeased","key":"cHJvZHVjdDoz","rule":"product","templates":"79f1a3ac","attempts":0,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:51.142171731Z","lastFailedAt":"2026-12-27T13:31:51.142171731Z"}'
      - id: 1798378311151-0
        fields:
          - id
          - f7d6c19c46dd3477ad56fbc30c29e1c9
          - entry
          - '{"v":1,"verb":"deleteField","key":"cHJpY2Vz","arg":"Mw==","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:51.150352362Z","lastFailedAt":"2026-12-27T13:31:51.150352362Z"}'
      - id: 1798378311151-1
        fields:
          - id
          - 3ceb5563194917e7cb77911a6b1abfb4
          - entry
          - '{"v":1,"verb":"deleteLeased","key":"dGVhc2VyOjM=","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:51.150382076Z","lastFailedAt":"2026-12-27T13:31:51.150382076Z"}'
      - id: 1798378311152-0
        fields:
          - id
          - 99fa8ed2fceb5b2668a72f75a46e36f7
          - entry
          - '{"v":1,"verb":"deleteTagged","key":"dGFnOjM=","arg":"MCBwYWdlOio=","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:51.15257716Z","lastFailedAt":"2026-12-27T13:31:51.15257716Z"}'
      - id: 1798378311154-0
        fields:
          - id
          - 4387c7cc2f4175a560c1356c4cb1b714
          - entry
          - '{"v":1,"verb":"raiseCounter","key":"Z2VuZXJhdGlvbjoz","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:51.153411695Z","lastFailedAt":"2026-12-27T13:31:51.153411695Z"}'
      - id: 1798378311155-0
        fields:
          - id
          - c1f541b2197584718e99a756a81bb778
          - entry
          - '{"v":1,"verb":"publish","key":"b2ZmZXJz","arg":"Mw==","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM No permissions to access a channel","firstFailedAt":"2026-12-27T13:31:51.155169467Z","lastFailedAt":"2026-12-27T13:31:51.155169467Z"}'
      - id: 1798378311159-0
        fields:
          - id
          - ebb398a96a48acf54cd53b42c48440b6
          - entry
          - '{"v":1,"verb":"deleteLeased","key":"b3JkZXI6Mw==","rule":"order","templates":"779f0a2c","attempts":0,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:51.159281309Z","lastFailedAt":"2026-12-27T13:31:51.159281309Z"}'
unstale:{shop.shop}:retry:waiting:
  sorted:
    ? 8d437d7900c9e8a00b6f1975f58a3084{"v":1,"verb":"deleteLeased","key":"dGVhc2VyOjI=","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:50.141584376Z","lastFailedAt":"2026-12-27T13:31:50.146404735Z"}
    : 1.798378319328e+12
    ? 69c4aa651b6153dc9ae07dc8c318925d{"v":1,"verb":"deleteLeased","key":"b3JkZXI6Mg==","rule":"order","templates":"779f0a2c","attempts":1,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:50.15488247Z","lastFailedAt":"2026-12-27T13:31:50.156271131Z"}
    : 1.798378318491e+12
    ? 0906cb556bf90b4546dc916746e9cd05{"v":1,"verb":"deleteField","key":"cHJpY2Vz","arg":"Mg==","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:50.141547341Z","lastFailedAt":"2026-12-27T13:31:50.146404305Z"}
    : 1.798378318503e+12
    anchor: .inf
    ? caa8c0a279f6b128c19becdda482436c{"v":1,"verb":"raiseCounter","key":"Z2VuZXJhdGlvbjoy","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:50.153817792Z","lastFailedAt":"2026-12-27T13:31:50.154885394Z"}
    : 1.79837831865e+12
    ? d7cac3b0907a1bdd4090f19cc6fddff4{"v":1,"verb":"deleteTagged","key":"dGFnOjI=","arg":"MCBwYWdlOio=","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:50.148273503Z","lastFailedAt":"2026-12-27T13:31:50.154071651Z"}
    : 1.798378319969e+12
    ? d7cc5ab43edb17cdef855e69aae9b58c{"v":1,"verb":"publish","key":"b2ZmZXJz","arg":"Mg==","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM No permissions to access a channel","firstFailedAt":"2026-12-27T13:31:50.154401313Z","lastFailedAt":"2026-12-27T13:31:50.156271381Z"}
    : 1.798378320084e+12
    ? ef2ace73708762069c7e8a0f36b23933{"v":1,"verb":"deleteLeased","key":"cHJvZHVjdDoy","rule":"product","templates":"79f1a3ac","attempts":1,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:50.131599373Z","lastFailedAt":"2026-12-27T13:31:50.139779824Z"}
    : 1.798378319314e+12
unstale:{shop.shop}:retry:writers:
  sorted:
    DCLC4H3W6HRB3QN5PM6YKFY6PE: 1
    H7226QXIGXH5PZQKMQIDEMXDTS: 19
    anchor: 0
unstale:{shop.shop}:settings:
  string: '{"format":1,"ttl":{"baseMillis":360000000,"jitterPercent":1},"rules":{"account":{"leases":true},"coupon":{"leases":true},"item":{"leases":true},"member":{"leases":true},"offer":{"leases":true},"order":{"leases":true},"product":{"leases":true,"copies":2,"filter":true},"stock":{"leases":true}}}'
unstale:{write-behind:carts}:v1:entries:
  hash:
    cart:ann: 1798378311420184:{"jam":2}
    cart:bob: 1798378311421316:{"tea":3}
unstale:{write-behind:carts}:v1:order:
  sorted:
    cart:ann: 1.798378311420184e+15
    cart:bob: 1.798378311419096e+15
unstale:{write-behind:carts}:v1:sequence:
  string: "1798378311421316"
unstale:copy:1:{12086}:product:4:
  string: cached
unstale:copy:2:{28438}:product:4:
  string: cached
