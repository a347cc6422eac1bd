tools:
  test_simple_text:
    otherwise: {text: This is a simple text response for testing.}
  test_error_handling:
    otherwise: {error: This tool always fails.}
  test_tool_with_progress:
    otherwise: {text: Done., delay: 3800ms}
