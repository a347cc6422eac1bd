# Each case is one entry of a mock set, less its response, with arguments that meet and miss it.
- {case: {}, meets: [{}, {a: 1}], misses: []}
- {case: {when: {a: Oslo}}, meets: [{a: oslo}], misses: [{a: Oslo2}, {}]}
- {case: {when: {a: {is: Ärger}}}, meets: [{a: äRGER}], misses: [{a: Arger}]}
- {case: {when: {a: {is: Oslo, match_case: true}}}, meets: [{a: Oslo}], misses: [{a: oslo}]}
- {case: {when: {a: 8790}}, meets: [{a: "8790"}, {a: 8790.0}], misses: [{a: "08790"}]}
- {case: {when: {a: 00123}}, meets: [{a: "00123"}], misses: [{a: 123}]}
- {case: {when: {a: no}}, meets: [{a: "NO"}], misses: [{a: false}]}
- {case: {when: {a: {is_not: x}}}, meets: [{a: y}, {}], misses: [{a: X}]}
- {case: {when: {a: {contains: LO}}}, meets: [{a: oslo}, {a: [lo, x]}], misses: [{a: [oslo]}, {}]}
- {case: {when: {a: {starts_with: P-, ends_with: 17}}}, meets: [{a: p-17}], misses: [{a: P-18}, {a: xP-17}]}
- {case: {when: {a: {one_of: [x, 2]}}}, meets: [{a: X}, {a: 2}], misses: [{a: 3}]}
- {case: {when: {a: {between: [1, 5]}}}, meets: [{a: 1}, {a: "5"}], misses: [{a: 5.01}, {a: x}]}
- {case: {when: {a: {greater: 1, less: 5}}}, meets: [{a: 1.5}], misses: [{a: 1}, {a: 5}, {}]}
- case: {when: {a: {between: [2027-03-01, 2027-03-03]}}}
  meets: [{a: "2027-03-03T23:00:00Z"}]
  misses: [{a: 2027-03-04}]
- {case: {when: {a: {before: now}}}, meets: [{a: "2027-03-10T08:59:00Z"}], misses: [{a: "2027-03-10T09:00:00Z"}]}
- {case: {when: {a: {after: 2027-03-03}}}, meets: [{a: 2027-03-04}], misses: [{a: "2027-03-03T12:00:00Z"}, {a: soon}]}
- {case: {when: {a: {matches: '^p-\d+$'}}}, meets: [{a: P-17}], misses: [{a: P-17x}]}
- {case: {when: {a: {empty: true}}}, meets: [{}, {a: ""}, {a: []}], misses: [{a: 0}]}
- {case: {when: {a: {present: true}}}, meets: [{a: ""}], misses: [{}, {a: null}]}
- {case: {when: {a.b: 1, c: 2}}, meets: [{a: {b: 1}, c: 2}], misses: [{a: {b: 1}}, {a: 1, c: 2}]}
- {case: {when: {a.*.b: 1}}, meets: [{a: [{b: 2}, {b: 1}]}], misses: [{a: []}]}
- {case: {when: {a.0: x}}, meets: [{a: [x, y]}], misses: [{a: [y, x]}]}
- case: {arguments_contain: {a: [{b: 1}]}}
  meets: [{a: [{b: 2}, {b: 1, c: 3}], d: 4}]
  misses: [{a: [{b: 2}]}]
- {case: {arguments_contain: '{"a": {"b": "x"}}'}, meets: [{a: {b: X, c: 1}}], misses: [{b: x}]}
- {case: {arguments_contain: '"a": 1'}, meets: [{a: 1}], misses: [{a: 2}]}
