# The tools that the MCP conformance suite calls by name.
- {name: test_simple_text, description: Answers with a text.}
- {name: test_error_handling, description: Always fails.}
- {name: test_tool_with_progress, description: Takes long enough for three progress notices.}
- {name: test_logging_tool, description: Logs nothing.}
- {name: test_streaming_elicitation, description: Asks nothing.}
- name: json_schema_2020_12_tool
  description: Its schema must reach the client as it is.
  parameters:
    $schema: https://json-schema.org/draft/2020-12/schema
    type: object
    $defs:
      address: {$anchor: addressDef, type: object, properties: {city: {type: string}}}
    properties:
      address: {$ref: "#/$defs/address"}
      phone: {type: string}
      email: {type: string}
    allOf: [{anyOf: [{required: [phone]}, {required: [email]}]}]
    if: {required: [address]}
    then: {required: [phone]}
    else: {required: [email]}
    additionalProperties: false
