//! Traffic profiles: their content, the exclusion of personal data, and scheduled rebuilds.

mod answers;
mod commands;
mod drift;
mod formats;
mod leaks;
mod logins;
mod logs;
mod privacy;
mod public_traffic;
mod routes;
mod schedule;
mod serving;
mod shapes;
mod tables;
