// Types for a mock set as written in its file, including shorthand forms.

/** @typedef {string | Api.ResponseSpec} RawResponse a preset name or an inline response */
/**
 * @typedef {{label?: string, when?: {[argument: string]: unknown}, arguments_contain?: unknown, respond:
 *   RawResponse | RawResponse[]}} Case
 */
/**
 * @typedef {{cases?: Case[], faults?: {rate: unknown, respond: RawResponse}[],
 *   otherwise?: RawResponse}} ToolMocks
 */
/**
 * @typedef {{description?: string, tags?: string[], tools?: {[tool: string]: ToolMocks | null}}}
 *   RawMockSet
 */

/**
 * Editor state for the selected tool. `onChange` is called after each edit.
 * @typedef {{tool: string, forms: Api.ToolForms | null, onChange: () => void}} EditorContext
 */

export {};
