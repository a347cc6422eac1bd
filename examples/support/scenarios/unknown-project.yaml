# yaml-language-server: $schema=../../../schemas/scenario.json
mocks: [no-projects]
steps:
  - user: How is project P-404 going?
    expect:
      - check: calls | selectattr("status", "eq", 404) | list | length == 1
      - reply_matches: (?i)(not|n't) (be )?(found|find|exist)
