//! Tests of saving definitions to project files.

mod comments;
mod layout;
mod saving;
