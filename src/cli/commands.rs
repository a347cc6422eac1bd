//! Defines the subcommands, and sets up the runtime and logging for the process.

use std::{io, process::ExitCode, thread, time::Duration};

use clap::{CommandFactory, Parser, Subcommand};
use tokio::runtime::{self, Runtime};
use tracing_subscriber::EnvFilter;

use super::{
    call, chat, check, compile, exec,
    exit::{CliError, Exit},
    export,
    flags::{GlobalFlags, WEBHOOK_TASKS},
    init, invite, mcp, merge, mocks, output, policy, profile, prune, recordings, resume, review,
    run, runs, serve, show, suggest, tokens, tools,
};

const WEBHOOK_FLUSH_TIMEOUT: Duration = Duration::from_secs(10);

/// Test an AI agent without its real systems.
#[derive(Parser)]
#[command(name = "mockwright", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: GlobalFlags,
}

#[derive(Subcommand)]
enum Command {
    /// Create a project.
    Init(init::InitArgs),
    /// Validate the project, and report how each tool would be answered.
    Check(check::CheckArgs),
    /// List the tools defined in the given files, or in the project.
    Tools(tools::ToolsArgs),
    /// List, create and move mock sets.
    Mocks(Box<mocks::MocksArgs>),
    /// Show or set each tool's action for calls that match no mock set.
    Policy(policy::PolicyArgs),
    /// Make one tool call, with no agent.
    Call(call::CallArgs),
    /// Run scenarios and tables.
    Run(run::RunArgs),
    /// Review recorded answers.
    #[command(subcommand)]
    Recordings(recordings::RecordingsCommand),
    /// Compile a scenario's `external_systems` into records and handlers that run without a model.
    Compile(compile::CompileArgs),
    /// Merge the results and traces of shards.
    Merge(merge::MergeArgs),
    /// Use a model to generate expectations from a scenario's expected replies.
    Suggest(suggest::SuggestArgs),
    /// Run an external agent command with its tools mocked.
    Exec(exec::ExecArgs),
    /// Chat with an agent whose tools are mocked.
    Chat(chat::ChatArgs),
    /// Answer stops: calls that are waiting for a reviewer.
    Review(review::ReviewArgs),
    /// Resume runs that stopped or were interrupted.
    Resume(resume::ResumeArgs),
    /// List past runs.
    Runs(runs::RunsArgs),
    /// Print a run's trace.
    Show(show::ShowArgs),
    /// Build and review traffic profiles: summaries of real tool responses without personal data.
    #[command(subcommand)]
    Profile(Box<profile::ProfileCommand>),
    /// Serve the API.
    Serve(serve::ServeArgs),
    /// Print a sign-in link for the server.
    Invite(invite::InviteArgs),
    /// List or revoke the server's tokens.
    Tokens(tokens::TokensArgs),
    /// Delete old runs.
    Prune(prune::PruneArgs),
    /// Serve the tools over MCP, on stdin and stdout.
    Mcp(mcp::McpArgs),
    /// Write runs as JSON, or send them to an OpenTelemetry receiver.
    Export(export::ExportArgs),
    /// Print a completion script for a shell.
    Completions { shell: clap_complete::Shell },
}

/// Parses the process's command line and executes the command.
pub fn main() -> ExitCode {
    let Cli { command, globals } = Cli::parse();
    start_logging();
    let runtime = command.build_runtime().map_err(|error| CliError::Failed(error.to_string()));
    let exit =
        runtime.and_then(|runtime| runtime.block_on(command.execute_command_and_flush(&globals)));
    let exit = exit.and_then(|exit| output::check_stdout_error().map(|()| exit));
    exit.unwrap_or_else(|error| output::print_error(&error)).into()
}

impl Command {
    fn build_runtime(&self) -> io::Result<Runtime> {
        let mut runtime = runtime::Builder::new_multi_thread();
        if let Self::Serve(_) = self {
            // Every call waits for the store's writer thread, so one core is reserved for that
            // thread.
            let cores = thread::available_parallelism().map_or(1, usize::from);
            runtime.worker_threads((cores - 1).max(1));
        }
        runtime.enable_all().build()
    }

    async fn execute_command_and_flush(self, globals: &GlobalFlags) -> Result<Exit, CliError> {
        let is_review = matches!(self, Self::Review(_));
        let exit = self.execute_command(globals).await;
        if matches!(exit, Ok(Exit::Waiting)) && !is_review {
            output::print_note("`mockwright review` answers the stops, and the run then resumes.");
        }
        export::flush_traces().await;
        WEBHOOK_TASKS.close();
        if tokio::time::timeout(WEBHOOK_FLUSH_TIMEOUT, WEBHOOK_TASKS.wait()).await.is_err() {
            output::print_warning(
                "the webhook delivery of some stops timed out; `mockwright serve` retries the delivery",
            );
        }
        exit
    }

    async fn execute_command(self, globals: &GlobalFlags) -> Result<Exit, CliError> {
        match self {
            Self::Init(args) => init::execute_command(args, globals).await,
            Self::Check(args) => check::execute_command(args, globals).await,
            Self::Tools(args) => tools::execute_command(args, globals),
            Self::Mocks(args) => mocks::execute_command(*args, globals).await,
            Self::Policy(args) => policy::execute_command(args, globals),
            Self::Call(args) => call::execute_command(args, globals).await,
            Self::Compile(args) => compile::execute_command(args, globals).await,
            Self::Run(args) => run::execute_command(args, globals).await,
            Self::Chat(args) => chat::execute_command(args, globals).await,
            Self::Review(args) => review::execute_command(args, globals).await,
            Self::Resume(args) => resume::execute_command(args, globals).await,
            Self::Merge(args) => merge::execute_command(args, globals).await,
            Self::Suggest(args) => suggest::execute_command(args, globals).await,
            Self::Recordings(command) => recordings::execute_command(command, globals),
            Self::Runs(args) => runs::execute_command(args, globals),
            Self::Profile(command) => profile::execute_command(*command, globals),
            Self::Show(args) => show::execute_command(args, globals).await,
            Self::Serve(args) => serve::execute_command(args, globals).await,
            Self::Invite(args) => invite::execute_command(args, globals).await,
            Self::Tokens(args) => tokens::execute_command(args, globals).await,
            Self::Prune(args) => prune::execute_command(args, globals).await,
            Self::Exec(args) => exec::execute_command(args, globals).await,
            Self::Mcp(args) => mcp::execute_command(args, globals).await,
            Self::Export(args) => export::execute_command(args, globals).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "mockwright", &mut script);
                output::print_line(String::from_utf8_lossy(&script));
                Ok(Exit::Success)
            }
        }
    }
}

fn start_logging() {
    let directives = std::env::var("MOCKWRIGHT_LOG").unwrap_or_else(|_| "mockwright=warn".into());
    // The OpenAI client logs complete HTTP bodies, which contain user data.
    let filter = EnvFilter::new(format!("{directives},async_openai=off"));
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(anstream::stderr).init();
}
