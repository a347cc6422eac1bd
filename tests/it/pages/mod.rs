//! Server-side support for the web pages. Browser tests are in `web/tests/`.

mod forms;
mod serving;
