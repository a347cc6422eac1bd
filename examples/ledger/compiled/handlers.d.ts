/** A record: a JSON object. */
type Fields = Record<string, any>;
type Id = string | number | bigint;

/** `function TOOL(args, db, call)`. What it returns is the tool's result. */
type Handler = (args: Fields, db: Db, call: Call) => unknown;

/** The run's records, by kind and id. Reads give copies: a change counts only once it is `put`. */
interface Db {
  /** `undefined` if there is no such record. */
  get(kind: string, id: Id | null | undefined): Fields | undefined;
  /** Pairs of id and record, oldest first. */
  list(kind: string): [string, Fields][];
  /** The same pairs, for the records whose top-level fields equal these exactly. */
  find(kind: string, fields: Fields): [string, Fields][];
  /** Creates or replaces the whole record, and returns it. */
  put<T extends Fields>(kind: string, id: Id, record: T): T;
  remove(kind: string, id: Id): void;
  /** The prefix, then `digits` seeded digits (6 unless given): an id that the kind does not have. */
  newId(kind: string, prefix?: string, digits?: number): string;
}

interface Call {
  tool: string;
  /** Which call of this tool it is in the run, from 1. Calls that failed count. */
  ordinal: number;
  /** The same, among the calls that gave this argument the value that it has now. */
  ordinalBy(argument: string): number;
  /** The run's variables. */
  variables(): Fields;
}

/**
 * Ends the call as the tool's own error, and discards its writes. A message is put into the tool's
 * error shape, and an object is the whole body. The status is from 400 to 599, and 400 unless given.
 */
declare function fail(message: string | Fields, status?: number): never;
/** Ends the call with no answer, which leaves the run not graded. The agent never sees the reason. */
declare function unanswered(reason: string): never;
/** Discards the call's writes, and has the call generated as if the tool had no handler. */
declare function pass(): never;

/** The scenario's clock as `2027-03-10T09:00:00Z`, moved by a period such as `"-2 hours"`. */
declare function now(period?: string): string;
/** Its date as `2027-03-10`, moved by a period such as `"+3 days"`. */
declare function today(period?: string): string;
/** Moves a date or a time by a period such as `"+1 month"` or `"95 minutes"`, and keeps its form. */
declare function shift(moment: string, period: string): string;
/** Rounds to 2 decimals unless told otherwise, with halves away from zero. */
declare function money(amount: number, decimals?: number): number;
/** A seeded number from 0 up to 1. The same `key` gives the same number in every call and tool. */
declare function random(key?: Id): number;
/** One of `choices`, seeded in the same way. */
declare function pick<T>(choices: readonly T[], key?: Id): T;

declare function structuredClone<T>(value: T): T;
/** Shown with `MOCKWRIGHT_LOG=mockwright=info`. */
declare const console: { log(...values: unknown[]): void };
