// Makes `Date` use the scenario's clock, and UTC regardless of the host's time zone.

const RealDate = Date;
const dates = /** @type {Fields} */ (RealDate.prototype);

/** @returns {number} */
function readClock() {
  return RealDate.parse(now());
}

/** @param {unknown} value @returns {number} */
function parseAsUtc(value) {
  const text = String(value);
  if (/^[\d-]+$|Z$|:\d\d(\.\d+)? ?[+-]\d\d:?\d\d$|\b(GMT|UTC)/.test(text)) return RealDate.parse(text);
  return RealDate.parse(text + (/\dT\d/.test(text) ? "Z" : " UTC"));
}

/** @param {any[]} parts @returns {Date | string} */
function ScenarioDate(...parts) {
  if (!new.target) return new RealDate(readClock()).toUTCString();
  const [first, ...rest] = parts;
  if (parts.length === 0) return new RealDate(readClock());
  if (parts.length > 1) return new RealDate(RealDate.UTC(first, ...rest));
  return new RealDate(typeof first === "string" ? parseAsUtc(first) : first);
}

for (const part of ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds"]) {
  dates[`get${part}`] = dates[`getUTC${part}`];
  dates[`set${part}`] = dates[`setUTC${part}`];
}
for (const part of ["", "Date", "Time", "Locale", "LocaleDate", "LocaleTime"]) {
  dates[`to${part}String`] = dates.toUTCString;
}
Object.assign(dates, { constructor: ScenarioDate, getDay: dates.getUTCDay, getTimezoneOffset: () => 0 });
Object.assign(ScenarioDate, { prototype: dates, now: readClock, parse: parseAsUtc, UTC: RealDate.UTC });
Object.assign(globalThis, { Date: ScenarioDate });

export {};
