//! Static checks of a project: validation errors, and the route of each tool.

mod binding;
mod cases;
mod finding;
mod project;
mod report;
mod response;
mod routes;
mod scenario;

pub use finding::{Finding, FindingCollector, Severity};
pub use report::{CheckReport, ScenarioRoutes, check_project};
pub use response::{find_most_complete_sample, find_response_problem};
pub use routes::{MockSetUsage, ToolRoute, resolve_routes};
