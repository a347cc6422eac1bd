// Converts between a case's `when` and editor rows, and lists the operators per argument type.

import { getOwnProperty, isObject, toText } from "../lib/json.js";
import { ANY_FIELD } from "../ui/form.js";

/** @import { Case } from "./types.js" */
/** @typedef {{argument: string, operator: string, value: unknown}} ConditionRow */

export const TEXT_OPERATORS = ["contains", "starts_with", "ends_with", "matches"];
const OPERATORS_BY_TYPE = {
  choice: ["is", "is_not", "one_of", "present"],
  boolean: ["is", "present"],
  number: ["is", "is_not", "greater", "less", "between", "one_of", "present"],
  date: ["is", "before", "after", "between", "present"],
  string: ["is", "is_not", "one_of", ...TEXT_OPERATORS, "empty", "present"],
  array: ["contains", "empty", "present"],
  object: ["empty", "present"],
  any: [
    "is",
    "is_not",
    "one_of",
    ...TEXT_OPERATORS,
    "greater",
    "less",
    "between",
    "before",
    "after",
    "empty",
    "present",
  ],
};

/**
 * Lists all nested arguments with the dotted paths that conditions use.
 * @param {Api.FormField} field
 * @param {string} path
 * @returns {[string, Api.FormField][]}
 */
export function flattenArguments({ fields, items }, path) {
  return Object.entries(items ? { "*": items } : fields).flatMap(([name, childField]) => [
    /** @type {[string, Api.FormField]} */ ([path + name, childField]),
    ...flattenArguments(childField, `${path}${name}.`),
  ]);
}

/** @param {Api.FormField} field */
export function getOperators({ types, choices, format }) {
  const [type = "any", secondType] = new Set(
    types.filter((type) => type !== "null").map((type) => (type === "integer" ? "number" : type)),
  );
  if (choices.length) return OPERATORS_BY_TYPE.choice;
  if (format === "date" || format === "date-time") return OPERATORS_BY_TYPE.date;
  return (!secondType && getOwnProperty(OPERATORS_BY_TYPE, type)) || OPERATORS_BY_TYPE.any;
}

/** @param {Case["when"]} when @returns {ConditionRow[]} */
export const parseConditionRows = (when) =>
  Object.entries(when ?? {}).flatMap(([argument, operators]) =>
    Object.entries(isObject(operators) ? operators : { is: operators })
      .filter(([operator]) => operator !== "match_case")
      .map(([operator, value]) => ({ argument, operator: operator.replace(/_than$/, ""), value })),
  );

/** Returns the names of the arguments that have `match_case` set. @param {Case["when"]} when */
export const getCaseSensitiveArguments = (when) =>
  new Set(
    Object.entries(when ?? {}).flatMap(([name, operators]) =>
      isObject(operators) && operators.match_case ? name : [],
    ),
  );

/** @param {ConditionRow[]} rows @param {Set<string>} caseSensitiveArguments */
export function buildWhenClause(rows, caseSensitiveArguments) {
  const buildCondition = (/** @type {string} */ argument, /** @type {ConditionRow[]} */ group) => {
    const operands = Object.fromEntries(
      group.map(({ operator, value }) => [operator, omitEmptyInputs(value)]),
    );
    if (caseSensitiveArguments.has(argument)) return { ...operands, match_case: true };
    return group.length === 1 && "is" in operands && typeof operands.is !== "object" ? operands.is : operands;
  };
  const groups = [...Map.groupBy(rows, (row) => row.argument)];
  return Object.fromEntries(groups.map(([argument, group]) => [argument, buildCondition(argument, group)]));
}

/** Removes undefined items from an array, and converts undefined to "". @param {unknown} value */
const omitEmptyInputs = (value = "") =>
  Array.isArray(value) ? value.filter((item) => item !== undefined) : value;

/** @param {ConditionRow} row @param {string} argument @param {Map<string, Api.FormField>} fields */
export function setRowArgument(row, argument, fields) {
  const operators = getOperators(fields.get(argument) ?? ANY_FIELD);
  row.argument = argument;
  if (!operators.includes(row.operator)) setRowOperator(row, operators[0] ?? "is");
  return row;
}

/**
 * Sets `row.operator`, and keeps `row.value` if the new operator accepts its type.
 * @param {ConditionRow} row
 * @param {string} operator
 */
export function setRowOperator(row, operator) {
  const previousValue =
    typeof row.value === "boolean" ? undefined : Array.isArray(row.value) ? row.value[0] : row.value;
  const initialValues = {
    empty: true,
    present: true,
    one_of: [previousValue],
    between: [previousValue, undefined],
  };
  Object.assign(row, {
    operator,
    value:
      getOwnProperty(initialValues, operator) ??
      (TEXT_OPERATORS.includes(operator) ? toText(previousValue) : previousValue),
  });
}
