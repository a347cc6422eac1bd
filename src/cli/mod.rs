//! The command line: one file a command. Only this module prints.

mod call;
mod chat;
mod chat_turn;
mod check;
mod commands;
mod compile;
mod exam;
mod exec;
mod exit;
mod export;
mod flags;
mod init;
mod input;
mod invite;
mod mcp;
mod mcp_import;
mod merge;
mod mocks;
mod output;
mod policy;
mod profile;
mod profile_logs;
mod prune;
mod results;
mod resume;
mod review;
mod review_dialog;
mod run;
mod runs;
mod serve;
mod show;
mod signals;
mod suggest;
mod tokens;
mod tools;

pub use commands::main;
