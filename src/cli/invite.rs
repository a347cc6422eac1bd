//! `mockwright invite`: creates a token and prints its sign-in link.

use url::Url;

use super::{
    exit::{CliError, Exit},
    flags::GlobalFlags,
    output, serve,
};
use crate::{
    clock::CalendarDuration,
    server::{Invitation, Role},
};

#[derive(clap::Args)]
pub struct InviteArgs {
    /// The token holder's name. Traces attribute the holder's answers to this name.
    name: String,
    #[arg(long, value_enum, default_value_t = Role::Reviewer)]
    role: Role,
    /// The token's lifetime, such as 30d. By default, the token is valid until revoked.
    #[arg(long, value_name = "PERIOD")]
    expires_in: Option<CalendarDuration>,
    /// The server's public URL. Defaults to the address that the server last listened on.
    #[arg(long, value_parser = parse_http_url)]
    url: Option<Url>,
}

pub async fn execute_command(args: InviteArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let engine = globals.open_engine()?;
    let url =
        args.url.as_ref().map_or_else(|| serve::read_last_url(&engine.project()), Url::to_string);
    let invitation = Invitation::new(&engine, &args.name, args.role, args.expires_in, &url).await?;
    if globals.json {
        output::print_json(&invitation);
        return Ok(Exit::Success);
    }
    output::print_line(&invitation.link);
    output::print_note(format_args!(
        "This link signs {} in as {}, and is not shown again. A program sends the part after \
        `token=` as its API key.",
        output::sanitize_text(&invitation.details.name),
        args.role
    ));
    if args.url.is_none() {
        output::print_note(
            "If the invitee reaches the server at another URL, pass that URL with --url.",
        );
    }
    Ok(Exit::Success)
}

fn parse_http_url(text: &str) -> Result<Url, &'static str> {
    crate::http::parse_http_url(text)
        .ok_or("expected an absolute URL, such as https://mocks.example.com")
}
