// Formats numbers, times and identifiers for display.

/** @param {number} value */
export const formatNumber = (value) => value.toLocaleString("en");

/** @param {number} count @param {string} noun */
export const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Formats `ratio` as a percentage. Only exactly 0 and 1 yield 0% and 100%.
 * @param {number} ratio from 0 to 1
 */
export function formatPercent(ratio) {
  const rounded = Math.round(ratio * 1000) / 10;
  return `${ratio > 0 && ratio < 1 ? Math.min(Math.max(rounded, 0.1), 99.9) : rounded}%`;
}

/** @param {number} ms */
export function formatDuration(ms) {
  if (ms < 1) return "<1 ms";
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60_000)} min`;
}

/** @param {Api.TokenUsage} usage */
export const sumTokens = (usage) => usage.input_tokens + usage.output_tokens;

/** Converts `not_graded` or `notGraded` to "not graded". @param {string} name */
export const humanizeName = (name) =>
  name.replaceAll("_", " ").replace(/(?<=[a-z])[A-Z](?=[a-z])/g, (letter) => ` ${letter.toLowerCase()}`);

/** @param {string} text */
export const capitalizeFirst = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Capitalizes `text`, unless it starts with an identifier or a file path. @param {string} text */
export const toSentenceCase = (text) => (/^[a-z]+ /.test(text) ? capitalizeFirst(text) : text);

/**
 * Returns the 8-character prefix of `id`, which search and the CLI accept as the full id.
 * @param {string} id
 */
export const shortenId = (id) => id.slice(0, 8);

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const TIME_UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
];
const RELATIVE_TIME_FORMAT = new Intl.RelativeTimeFormat("en");

/** Formats `timestamp` as in "5 minutes ago" or "in 2 hours". @param {string} timestamp */
export function formatRelativeTime(timestamp) {
  const ms = Date.parse(timestamp) - Date.now();
  const [unit, unitMs] = TIME_UNITS.find(([, unitMs]) => Math.abs(ms) >= unitMs) ?? [];
  if (unit && unitMs) return RELATIVE_TIME_FORMAT.format(Math.trunc(ms / unitMs), unit);
  return ms > 5000 ? "within a minute" : "just now";
}

/**
 * Returns `message.content`. The API accepts an array of parts, but always returns a string.
 * @param {Api.ChatMessage} message
 */
export const getMessageText = (message) => /** @type {string | null | undefined} */ (message.content) ?? "";
