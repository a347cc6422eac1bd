// Generates api.d.ts from the server's OpenAPI document, so that `tsc` checks the pages' API use.

import { writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";
import { Server } from "./server.js";

const server = await new Server().start(["--model", "none"]);
const { components } = await server.requestJson("/openapi.json").finally(() => server.stop());

/**
 * JSON replacer that rewrites schemas which json-schema-to-typescript would mistranslate.
 * @param {string} _key
 * @param {any} value
 */
function normalizeSchema(_key, value) {
  if (typeof value?.$ref === "string" && value.properties) {
    return { allOf: [{ $ref: value.$ref }, { ...value, $ref: undefined }] };
  }
  if (typeof value?.$ref === "string") return { $ref: value.$ref };
  const isAnyValue = typeof value?.description === "string" && Object.keys(value).length === 1;
  return isAnyValue ? true : value;
}

const normalizedJson = JSON.stringify(components.schemas, normalizeSchema);
const definitions = JSON.parse(normalizedJson.replaceAll("#/components/schemas/", "#/definitions/"));
const options = {
  unreachableDefinitions: true,
  additionalProperties: false,
  bannerComment: "",
  format: false,
};
const types = await compile({ type: "object", definitions }, "Everything", options);
writeFileSync(new URL("../api.d.ts", import.meta.url), `declare namespace Api {\n${types}}\n`);
