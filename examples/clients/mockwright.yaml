clock: 2027-03-10T09:00:00Z
# These examples script their answers, so the mocks need no model. The agents still need theirs.
models: {mock: none}
tools: [../shop/tools/shop.yaml]
