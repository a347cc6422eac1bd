//! `Host` and `Origin` checks, which prevent DNS rebinding and cross-site requests.

use std::net::IpAddr;

use axum::http::{HeaderMap, StatusCode, header};

use crate::server::Problem;

/// The allowed host names in addition to `localhost`, each with an optional port.
#[derive(Debug, Clone, Default)]
pub struct AllowedHosts(pub Vec<String>);

impl AllowedHosts {
    /// Validates `Host` and `Origin`. `allow_any_ip` also accepts every IP address, since DNS
    /// rebinding requires a host name.
    pub(super) fn validate_headers(
        &self,
        headers: &HeaderMap,
        allow_any_ip: bool,
    ) -> Result<(), Problem> {
        let get_header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = get_header(header::HOST).unwrap_or_default();
        if !self.is_allowed_host(strip_port(host), allow_any_ip) {
            return Err(build_forbidden_problem(format!(
                "the Host `{host}` is not allowed; add it with --allow-host"
            )));
        }
        match get_header(header::ORIGIN) {
            Some(origin) if !self.is_allowed_origin(origin, host) => {
                Err(build_forbidden_problem(format!("the Origin `{origin}` is not allowed")))
            }
            _ => Ok(()),
        }
    }

    fn is_allowed_host(&self, name: &str, allow_any_ip: bool) -> bool {
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if allow_any_ip || address.is_loopback() => true,
            _ => {
                let mut names = self.0.iter().map(|host| strip_port(host)).chain(["localhost"]);
                names.any(|allowed| allowed.eq_ignore_ascii_case(name))
            }
        }
    }

    /// Whether `origin` matches `host`, including the port, or a configured host name, since a
    /// proxy may rewrite `host`.
    fn is_allowed_origin(&self, origin: &str, host: &str) -> bool {
        let authority = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
        let mut allowed = self.0.iter().map(String::as_str).chain([host]);
        authority
            .is_some_and(|authority| allowed.any(|allowed| allowed.eq_ignore_ascii_case(authority)))
    }
}

fn strip_port(host: &str) -> &str {
    let split = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    split.map_or(host, |(name, _)| name)
}

fn build_forbidden_problem(detail: String) -> Problem {
    Problem::new(StatusCode::FORBIDDEN, detail)
}
