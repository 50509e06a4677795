//! Keeps other web sites from reading a dashboard on loopback.
//!
//! A site can point its own name at 127.0.0.1, but the browser then sends that name as the `Host`.

use std::net::{IpAddr, SocketAddr};

/// The values of `Host` that are answered.
#[derive(Clone)]
pub(super) enum Hosts {
    Any,
    /// Loopback's addresses, `localhost`, and the name that the job gave.
    Loopback {
        name: String,
    },
}

impl Hosts {
    pub fn new(requested: &str, bound: SocketAddr) -> Self {
        if bound.ip().to_canonical().is_loopback() {
            Self::Loopback { name: without_port(requested).to_owned() }
        } else {
            Self::Any
        }
    }

    /// Any port is allowed, because a tunnel may change it.
    pub fn allow(&self, host: &str) -> bool {
        let Self::Loopback { name } = self else { return true };
        let host = without_port(host);
        let address = host.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
        address.is_ok_and(|address| address.to_canonical().is_loopback())
            || host.eq_ignore_ascii_case("localhost")
            || host.eq_ignore_ascii_case(name)
    }
}

fn without_port(authority: &str) -> &str {
    match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => authority,
    }
}
