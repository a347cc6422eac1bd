//! Handler scripts, each compiled once and shared between runs.

use std::{
    borrow::Cow,
    fmt, mem,
    rc::Rc,
    sync::{Arc, LazyLock, OnceLock},
};

use indexmap::IndexMap;
use jiff::{Timestamp, tz::TimeZone};
use regex::Regex;
use rquickjs::Function;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    ArgumentCounter, EarlyExit, HandlerInvocation,
    host::HostState,
    sandbox::{Bytecode, JsSandbox, MODULE_NAME, OptionalIntrinsics},
};
use crate::world::{RecordChange, RecordStore};

const MAX_SOURCE_BYTES: usize = 1 << 20;
/// Source code appended to a script to look up its unexported functions by name.
const LOOKUP_SUFFIX: &str = "\n;export function __lookUp() { return eval(arguments[0]) }";
const RESERVED_WORDS: &str = "arguments await break case catch class const continue debugger default \
    delete do else enum eval export extends false finally for function if implements import in \
    instanceof interface let new null package private protected public return static super switch \
    this throw true try typeof var void while with yield";

/// JavaScript source with a function for each tool. Clones share the compiled bytecode.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Script {
    source: Arc<str>,
    program: Arc<OnceLock<Result<CompiledScript, ScriptError>>>,
}

#[derive(Debug)]
struct CompiledScript {
    bytecode: Bytecode,
    intrinsics: OptionalIntrinsics,
    /// The line number of each top-level function, by name.
    functions: IndexMap<String, usize>,
}

/// The script function that implements one tool.
#[derive(Debug, Clone)]
pub struct Handler {
    script: Script,
    function: String,
    /// The line on which the function starts.
    pub line: usize,
}

/// An error in loading or running a script.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{}{message}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct ScriptError {
    pub message: String,
    pub line: Option<usize>,
}

impl Script {
    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn is_empty(&self) -> bool {
        self.source.trim_start().is_empty()
    }

    /// Returns the line number of each top-level function, by name.
    pub fn list_functions(&self) -> Result<&IndexMap<String, usize>, ScriptError> {
        static NONE: LazyLock<IndexMap<String, usize>> = LazyLock::new(IndexMap::new);
        if self.is_empty() { Ok(&NONE) } else { Ok(&self.get_program()?.functions) }
    }

    pub fn find_handler(&self, tool: &str) -> Option<Handler> {
        let functions = self.list_functions().ok().filter(|functions| !functions.is_empty())?;
        let (function, line) = functions.get_key_value(&to_function_name(tool))?;
        Some(Handler { script: self.clone(), function: function.clone(), line: *line })
    }

    fn get_program(&self) -> Result<&CompiledScript, ScriptError> {
        self.program
            .get_or_init(|| CompiledScript::new(&self.source))
            .as_ref()
            .map_err(Clone::clone)
    }
}

impl CompiledScript {
    fn new(source: &str) -> Result<Self, ScriptError> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(ScriptError::new(format!(
                "the handler source exceeds the limit of {} MiB",
                MAX_SOURCE_BYTES >> 20
            )));
        }
        // Compile without the suffix first, so that a syntax error has the correct line number.
        Bytecode::compile(MODULE_NAME, source.trim_end())?;
        let bytecode = Bytecode::compile(MODULE_NAME, &format!("{source}{LOOKUP_SUFFIX}"))?;
        let intrinsics = OptionalIntrinsics {
            date: source.contains("Date"),
            collections: source.contains("Map") || source.contains("Set"),
        };
        let host = Rc::new(HostState::new(HandlerInvocation::create_placeholder()));
        let functions = JsSandbox::run_operation(&host, intrinsics, |sandbox| {
            let look_up: Function = sandbox.load_module(&bytecode)?.get("__lookUp")?;
            let is_function = |name: &str| {
                let test = format!("typeof {name} == 'function' && {name} !== globalThis.{name}");
                look_up.call((test,)).inspect_err(|_| drop(sandbox.ctx.catch())).unwrap_or(false)
            };
            Ok(find_declarations(source)
                .into_iter()
                .filter(|(name, _)| is_function(name))
                .collect())
        });
        let functions = functions.map_err(|error| match host.early_exit.take() {
            Some(EarlyExit::Faulted(message)) => ScriptError { message, ..error },
            _ => error,
        })?;
        Ok(Self { bytecode, intrinsics, functions })
    }
}

impl Handler {
    /// Returns the source of the whole script, since the handler may call any function in it.
    pub fn source(&self) -> &str {
        self.script.source()
    }

    /// Calls the handler, and returns its result and record changes. `store` and `counter` are
    /// restored before this method returns.
    pub fn call(
        &self,
        invocation: HandlerInvocation,
        store: &mut RecordStore,
        counter: &mut ArgumentCounter,
    ) -> Result<(Value, Vec<RecordChange>), EarlyExit> {
        let program =
            self.script.get_program().map_err(|error| EarlyExit::Faulted(error.to_string()))?;
        let host = Rc::new(HostState::new(invocation));
        let mut swap_state = || {
            mem::swap(store, &mut host.overlay.borrow_mut().store);
            mem::swap(counter, &mut host.counter.borrow_mut());
        };
        swap_state();
        let returned = JsSandbox::run_operation(&host, program.intrinsics, |sandbox| {
            let look_up: Function = sandbox.load_module(&program.bytecode)?.get("__lookUp")?;
            sandbox.call_handler(&look_up.call((self.function.as_str(),))?)
        });
        let changes = host.overlay.borrow_mut().take_changes();
        swap_state();
        let line = returned.as_ref().err().and_then(|error| error.line).unwrap_or(self.line);
        match (host.early_exit.take(), returned) {
            (None, Ok(result)) => Ok((result, changes)),
            (Some(EarlyExit::Faulted(message)), _) | (None, Err(ScriptError { message, .. })) => {
                Err(EarlyExit::Faulted(format!("line {line}: {message}")))
            }
            (Some(early_exit), _) => Err(early_exit),
        }
    }
}

impl HandlerInvocation {
    /// Creates a placeholder invocation for evaluating a script's top level.
    fn create_placeholder() -> Self {
        let (tool, arguments, ordinal, seed, variables) = Default::default();
        let now = Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC);
        Self { tool, arguments, ordinal, now, seed, variables }
    }
}

impl ScriptError {
    pub(super) fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), line: None }
    }
}

/// Converts `tool` to a JavaScript identifier: `get-order` to `get_order`, `delete` to `_delete`.
pub fn to_function_name(tool: &str) -> String {
    let name = tool.replace(|c: char| !c.is_alphanumeric() && c != '$', "_");
    let is_allowed =
        !name.starts_with(char::is_numeric) && RESERVED_WORDS.split(' ').all(|word| word != name);
    if is_allowed { name } else { format!("_{name}") }
}

/// Returns each candidate declaration's name and line. The least indented occurrence is used.
fn find_declarations(source: &str) -> IndexMap<String, usize> {
    static DECLARATION: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?:function|const|let|var)\s+([\w$]+)").ok());
    let mut found = Vec::new();
    for (line, text) in (1..).zip(source.lines()) {
        let matches = DECLARATION.iter().flat_map(|pattern| pattern.captures_iter(text));
        found.extend(matches.map(|it| (it.get_match().start(), it[1].to_owned(), line)));
    }
    found.sort_by_key(|(column, ..)| *column);
    let mut lines = IndexMap::new();
    found.into_iter().for_each(|(_, name, line)| _ = lines.entry(name).or_insert(line));
    lines
}

impl From<String> for Script {
    fn from(source: String) -> Self {
        Self { source: source.into(), program: Arc::default() }
    }
}

impl From<Script> for String {
    fn from(script: Script) -> Self {
        script.source().to_owned()
    }
}

impl PartialEq for Script {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl JsonSchema for Script {
    fn schema_name() -> Cow<'static, str> {
        "Script".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "contentMediaType": "text/javascript"})
    }
}
