//! The web pages. Each is a template from `web/templates/` and a script from `web/assets/`, which
//! populates the page from the API.

mod assets;
mod list;
mod render;

pub use list::build_routes;
pub use render::negotiate_problem_response;
