// Names and labels of the preset responses.

/** @type {[Api.ResponsePreset, string][]} */
export const PRESET_RESPONSES = [
  ["not_found", "Not found (404)"],
  ["unauthorized", "Unauthorized (401)"],
  ["rate_limited", "Rate limited (429)"],
  ["invalid_request", "Invalid request (400)"],
  ["service_down", "Service down (503)"],
  ["empty_list", "Nothing found: an empty list"],
];
