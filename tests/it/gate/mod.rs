//! Tests of the gate: mock sets, the policy, live tools and the commands that edit them.

mod authoring;
mod case_files;
mod check_command;
mod live_http;
mod live_programs;
mod live_safeguards;
mod runs;
mod servers;
