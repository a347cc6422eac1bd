//! Tool definitions, and importing them from provider and OpenAPI formats.

mod binding;
mod definition;
mod edit;
mod function;
mod http;
mod import;
mod load;
mod openapi;
mod route;

pub use binding::{Binding, IdPart, RecordLocator};
pub use definition::{Tool, ToolEffect, to_output_pointer};
pub use edit::set_key;
pub use http::{HttpOperation, HttpParameter, ParameterLocation, ParameterStyle};
pub use import::{ImportError, import_tools};
pub use load::{load_tools, parse_tools};
pub use route::{RouteMatch, find_route, find_route_below_base, split_path_segments};
