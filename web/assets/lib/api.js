// HTTP client for the server's API.

import { parseJson } from "./json.js";

/** An error response, or a network failure if `status` is 0. */
export class ApiError extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Whether `error` is a 409 caused by an outdated `routes_version`. @param {unknown} error */
export const isRoutesConflict = (error) =>
  error instanceof ApiError && error.status === 409 && error.message.includes("routes_version");

/**
 * Template tag that URL-encodes each interpolated value.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export const encodePath = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/**
 * Builds a query string from `values`, omitting falsy ones.
 * @param {{[name: string]: string | number | null | undefined}} values
 */
export function buildQuery(values) {
  const entries = Object.entries(values).flatMap(([name, value]) => (value ? [[name, `${value}`]] : []));
  return entries.length ? `?${new URLSearchParams(entries)}` : "";
}

/** @param {string} method @returns {(url: string, body?: unknown) => Promise<any>} */
const createRequestMethod = (method) => async (url, body) => {
  const requestBody = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(url, { method, body: requestBody }).catch(() => {
    throw new ApiError(0, "the server cannot be reached; is `mockwright serve` still running?");
  });
  const text = await response.text();
  if (response.ok) return text ? parseJson(text) : null;
  const isProblemJson = response.headers.get("content-type")?.includes("problem+json");
  throw new ApiError(
    response.status,
    isProblemJson ? parseJson(text).detail : `the server answered ${response.status}`,
  );
};

export const api = {
  get: createRequestMethod("GET"),
  post: createRequestMethod("POST"),
  put: createRequestMethod("PUT"),
  patch: createRequestMethod("PATCH"),
  delete: createRequestMethod("DELETE"),
};

/**
 * Returns a function that awaits `request`, and resolves to undefined if a newer one has started.
 */
export function createStaleFilter() {
  let latestRequestId = 0;
  /** @template T @param {Promise<T>} request */
  return async (request) => {
    const requestId = ++latestRequestId;
    const value = await request;
    return requestId === latestRequestId ? value : undefined;
  };
}
