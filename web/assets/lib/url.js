// URL helpers. Filters and selections are query parameters, so that links reproduce the view.

/** @param {string} name */
export const getParam = (name) => new URLSearchParams(location.search).get(name) ?? "";

/**
 * Updates the query parameters. A falsy value deletes its parameter.
 * @param {{[name: string]: string | number}} values
 */
export function setParams(values) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(values)) {
    if (value) url.searchParams.set(name, `${value}`);
    else url.searchParams.delete(name);
  }
  history.replaceState(null, "", url);
}

/** Returns the decoded last segment of the URL path: a resource's name or id. */
export const getLastPathSegment = () => decodeURIComponent(location.pathname.split("/").at(-1) ?? "");

/** Returns the page URL for `file`, a path that starts with `scenarios/`. @param {string} file */
export const getScenarioUrl = (file) =>
  `/scenarios/${encodeURIComponent(file.replace(/^scenarios[/\\]/, ""))}`;
