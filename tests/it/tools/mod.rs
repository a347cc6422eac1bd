//! Loading and validation of tool definitions.

mod formats;
mod openapi;
mod validation;
