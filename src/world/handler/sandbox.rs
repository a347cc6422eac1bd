//! A per-call JavaScript interpreter with time and memory limits and no access to the host system.

use std::{
    rc::Rc,
    sync::LazyLock,
    time::{Duration, Instant},
};

use rquickjs::{
    Coerced, Context, Ctx, Error, Exception, Function, Module, Object, Runtime,
    context::intrinsic::{Date, Eval, Json, MapSet, Promise, RegExp},
    function::Rest,
    module::WriteOptions,
};
use serde_json::Value;

use super::{
    EarlyExit, ScriptError,
    convert::to_js,
    helpers::{self, HostFunction},
    host::HostState,
};
use crate::runtime::run_blocking;

type JsValue<'js> = rquickjs::Value<'js>;

const TIMEOUT: Duration = Duration::from_secs(2);
const MEMORY_LIMIT: usize = 128 << 20;
const STACK_LIMIT: usize = 512 << 10;
/// The module name of user code in stack traces.
pub const MODULE_NAME: &str = "handlers";

static DATE: LazyLock<Result<Bytecode, ScriptError>> =
    LazyLock::new(|| Bytecode::compile("date", include_str!("date.js")));

/// The bytecode of a module, always produced by QuickJS in this process.
#[derive(Debug)]
pub struct Bytecode(Vec<u8>);

/// The built-in objects that are slow to initialise, and so are enabled only if a script uses
/// them.
#[derive(Debug, Clone, Copy, Default)]
pub struct OptionalIntrinsics {
    pub date: bool,
    pub collections: bool,
}

pub struct JsSandbox<'js> {
    pub ctx: Ctx<'js>,
    host: Rc<HostState>,
    deadline: Instant,
}

impl Bytecode {
    pub fn compile(name: &str, source: &str) -> Result<Self, ScriptError> {
        create_context(OptionalIntrinsics::default())?.with(|ctx| {
            let options = WriteOptions { strip_source: true, ..WriteOptions::default() };
            let module = Module::declare(ctx.clone(), name, source);
            module
                .and_then(|it| it.write(options))
                .map(Self)
                .map_err(|error| to_script_error(&ctx, error))
        })
    }
}

impl<'js> JsSandbox<'js> {
    /// Runs `operation` in a new interpreter. After an early exit, the error includes a line
    /// number.
    pub fn run_operation<T>(
        host: &Rc<HostState>,
        intrinsics: OptionalIntrinsics,
        operation: impl for<'any> FnOnce(&JsSandbox<'any>) -> rquickjs::Result<T>,
    ) -> Result<T, ScriptError> {
        let date = intrinsics.date.then(|| DATE.as_ref().map_err(Clone::clone)).transpose()?;
        run_blocking(|| {
            let (context, deadline) = (create_context(intrinsics)?, Instant::now() + TIMEOUT);
            let interrupt_host = host.clone();
            let interrupt = Box::new(move || should_interrupt(&interrupt_host, deadline));
            context.runtime().set_interrupt_handler(Some(interrupt));
            context.with(|ctx| {
                let sandbox = JsSandbox { ctx, host: host.clone(), deadline };
                let evaluation = sandbox.install_globals(date).and_then(|()| operation(&sandbox));
                evaluation.map_err(|error| to_script_error(&sandbox.ctx, error))
            })
        })
    }

    /// Runs a module's top level, and returns its exports.
    pub fn load_module(&self, bytecode: &Bytecode) -> rquickjs::Result<Object<'js>> {
        // SAFETY: `bytecode` was produced by this build of QuickJS and is never persisted. It is
        // borrowed from a script or a static, which outlives the interpreter.
        #[allow(unsafe_code)]
        let module = unsafe { Module::load(self.ctx.clone(), &bytecode.0) }?;
        let (module, evaluation) = module.eval()?;
        let await_error = || Err(Exception::throw_syntax(&self.ctx, "a handler cannot `await`"));
        evaluation.result::<()>().unwrap_or_else(await_error)?;
        module.namespace()
    }

    /// Calls a handler with its arguments, `db` and `call`.
    pub fn call_handler(&self, handler: &Function<'js>) -> rquickjs::Result<Value> {
        let invocation = &self.host.invocation;
        let call = self.create_function_object(helpers::CALL)?;
        call.set("tool", invocation.tool.as_str())?;
        call.set("ordinal", invocation.ordinal as f64)?;
        let arguments = to_js(&self.ctx, &invocation.arguments)?;
        self.host.reader.read_value(&handler.call((
            arguments,
            self.create_function_object(helpers::DB)?,
            call,
        ))?)
    }

    fn install_globals(&self, date: Option<&Bytecode>) -> rquickjs::Result<()> {
        let globals = self.ctx.globals();
        self.add_host_functions(&globals, helpers::GLOBALS)?;
        self.add_host_functions(&globals.get("Math")?, helpers::MATH)?;
        globals.set("console", self.create_function_object(helpers::CONSOLE)?)?;
        date.into_iter().try_for_each(|date| self.load_module(date).map(drop))
    }

    fn create_function_object(
        &self,
        helpers: &[(&str, HostFunction)],
    ) -> rquickjs::Result<Object<'js>> {
        let object = Object::new(self.ctx.clone())?;
        self.add_host_functions(&object, helpers).map(|()| object)
    }

    fn add_host_functions(
        &self,
        object: &Object<'js>,
        helpers: &[(&str, HostFunction)],
    ) -> rquickjs::Result<()> {
        helpers.iter().try_for_each(|&(name, host_function)| {
            let (host, deadline) = (self.host.clone(), self.deadline);
            let function = move |ctx: Ctx<'js>, args: Rest<JsValue<'js>>| {
                let args = args.iter().map(|value| host.reader.read_value(value));
                let args: Value = args.collect::<rquickjs::Result<_>>()?;
                if !should_interrupt(&host, deadline) {
                    match host_function(&host, &args) {
                        Ok(Some(value)) => return to_js(&ctx, &value),
                        Ok(None) => return Ok(JsValue::new_undefined(ctx)),
                        Err(early_exit) => *host.early_exit.borrow_mut() = Some(early_exit),
                    }
                }
                Err(Exception::throw_message(&ctx, "the call has ended"))
            };
            object.set(name, Function::new(self.ctx.clone(), function)?)
        })
    }
}

fn create_context(intrinsics: OptionalIntrinsics) -> Result<Context, ScriptError> {
    type BaseIntrinsics = (Eval, RegExp, Json, Promise);
    let created = Runtime::new().and_then(|runtime| {
        runtime.set_memory_limit(MEMORY_LIMIT);
        runtime.set_max_stack_size(STACK_LIMIT);
        match (intrinsics.date, intrinsics.collections) {
            (false, false) => Context::custom::<BaseIntrinsics>(&runtime),
            (true, false) => Context::custom::<(BaseIntrinsics, Date)>(&runtime),
            (false, true) => Context::custom::<(BaseIntrinsics, MapSet)>(&runtime),
            (true, true) => Context::custom::<(BaseIntrinsics, Date, MapSet)>(&runtime),
        }
    });
    created.map_err(ScriptError::new)
}

fn should_interrupt(host: &HostState, deadline: Instant) -> bool {
    let mut early_exit = host.early_exit.borrow_mut();
    if early_exit.is_none() && Instant::now() > deadline {
        *early_exit =
            Some(EarlyExit::Faulted(format!("it ran for over {} seconds", TIMEOUT.as_secs())));
    }
    early_exit.is_some()
}

fn to_script_error(ctx: &Ctx, error: Error) -> ScriptError {
    if !error.is_exception() {
        return ScriptError::new(error);
    }
    let thrown = ctx.catch();
    let out_of_memory = || format!("it used over {} MiB of memory", MEMORY_LIMIT >> 20);
    let message = match thrown.get::<Coerced<String>>().map(|text| text.0) {
        // QuickJS throws null if it cannot allocate the error object.
        Ok(text) if thrown.is_null() || text == "InternalError: out of memory" => out_of_memory(),
        Ok(text) => text,
        Err(_) if thrown.is_error() => out_of_memory(),
        Err(_) => "it threw something that cannot be shown".to_owned(),
    };
    let stack = thrown.as_exception().and_then(Exception::stack).unwrap_or_default();
    let line = stack.split_once(&format!("{MODULE_NAME}:")).and_then(|(_, location)| {
        location.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    });
    ScriptError { message: format!("{message:.500}"), line }
}
