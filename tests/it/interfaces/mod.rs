//! End-to-end tests of the command line and the HTTP API, and the published file schemas.

mod api;
mod command_line;
mod file_schemas;
