//! `mockwright tokens`: lists and revokes the server's tokens.

use jiff::Timestamp;

use super::{
    exit::{CliError, Exit},
    flags::GlobalFlags,
    output,
};
use crate::{server, store::AccessToken};

#[derive(clap::Args)]
pub struct TokensArgs {
    #[command(subcommand)]
    action: Option<TokensCommand>,
}

#[derive(clap::Subcommand)]
enum TokensCommand {
    /// List the tokens. This is the default.
    List,
    /// Revoke a token immediately, including on a running server.
    Revoke {
        /// A token id, or a name to revoke all of that holder's tokens.
        token: String,
    },
}

pub async fn execute_command(args: TokensArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let engine = globals.open_engine()?;
    if let Some(TokensCommand::Revoke { token }) = args.action {
        let revoked = server::revoke_tokens(&engine, &token).await?;
        output::print_note(format_args!("Revoked {}.", output::format_count(revoked, "token")));
        return Ok(Exit::Success);
    }
    let tokens = engine.store().list_tokens()?;
    match (globals.json, tokens.is_empty()) {
        (true, _) => output::print_json(&tokens),
        (false, true) => output::print_note("No tokens. `mockwright invite NAME` creates a token."),
        (false, false) => output::print_table(
            ["ID", "ROLE", "CREATED", "EXPIRES", "NAME"],
            tokens.into_iter().map(format_row),
        ),
    }
    Ok(Exit::Success)
}

fn format_row(token: AccessToken) -> [String; 5] {
    let format_date = |timestamp: Timestamp| {
        timestamp.to_zoned_datetime(jiff::tz::TimeZone::system()).date().to_string()
    };
    let expires = token.expires_at.map_or_else(|| "never".into(), format_date);
    [token.id, token.role, format_date(token.created_at), expires, token.name]
}
