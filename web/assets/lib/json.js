// JSON helpers that preserve the precision of large integers, such as 64-bit ids.

/** @typedef {{[key: string]: unknown}} JsonObject */

const rawJsonApi = /** @type {{rawJSON?(text: string): unknown, isRawJSON?(value: unknown): boolean}} */ (
  JSON
);

/** @param {string} text @returns {any} */
export function parseJson(text) {
  return JSON.parse(text, /\d{16}/.test(text) ? reviveLargeInteger : undefined);
}

/** @param {string} _key @param {unknown} value @param {{source: string}} [context] */
function reviveLargeInteger(_key, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context && rawJsonApi.rawJSON ? rawJsonApi.rawJSON(context.source) : value;
}

/**
 * Parses `text` as JSON, or returns it unchanged if it is invalid.
 * @param {string} text
 * @returns {unknown}
 */
export function parseJsonOrText(text) {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

/** @param {unknown} value */
export const formatJson = (value) => JSON.stringify(value, null, 2) ?? "";

/** Returns a string unchanged, and serializes any other value as JSON. @param {unknown} value */
export const toText = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** @template T @param {T} value @returns {T} */
export const cloneJson = (value) => parseJson(JSON.stringify(value));

/** @param {unknown} a @param {unknown} b */
export const isJsonEqual = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** @param {unknown} value @returns {value is JsonObject} */
export const isObject = (value) => getJsonType(value) === "object";

/** Returns the JSON Schema type name of `value`. @param {unknown} value */
export function getJsonType(value) {
  if (value === null) return "null";
  if (rawJsonApi.isRawJSON?.(value)) return "number";
  return Array.isArray(value) ? "array" : typeof value;
}

/**
 * Normalizes a single value, an array or null to an array.
 * @template T
 * @param {T | T[] | null | undefined} value
 * @returns {T[]}
 */
export const toArray = (value) => (Array.isArray(value) ? value : value == null ? [] : [value]);

/**
 * Reads an own property, so that a `key` such as `constructor` never resolves to the prototype.
 * @template T
 * @param {{[key: string]: T} | null | undefined} object
 * @param {string} key
 */
export const getOwnProperty = (object, key) =>
  object && Object.hasOwn(object, key) ? object[key] : undefined;

/**
 * Sets the own property `key`, or deletes it if `value` is undefined.
 * @param {object} object
 * @param {string} key
 * @param {unknown} value
 */
export function setOwnProperty(object, key, value) {
  if (value === undefined) Reflect.deleteProperty(object, key);
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** @param {string} parent @param {string | number} key */
export const appendPointer = (parent, key) =>
  `${parent}/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`;
