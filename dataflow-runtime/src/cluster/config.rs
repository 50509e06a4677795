//! Which processes make up a cluster.

use std::time::Duration;
use std::{env, fmt};

use dataflow_core::{Error, ErrorKind};
use sha2::{Digest, Sha256};

use crate::protocol::Result;

const SHORTEST_SECRET: usize = 16;
const MAKE_A_SECRET: &str = "make one with `openssl rand -hex 32`, and give it to every process";

/// The processes that run one parallel job together, and which of them this is.
///
/// Their connections are authenticated by a shared secret, and encrypted. Whoever records a
/// connection can test guesses of the secret offline, so use a random one.
///
/// ```
/// # use dataflow_runtime::Cluster;
/// let hosts = ["10.0.0.1:7000", "10.0.0.2:7000"];
/// assert!(Cluster::new(hosts, 1, "5f0c1e7ab94d42d08c36e1f2a7b3d905").is_ok());
/// assert!(Cluster::new(hosts, 1, "password").is_err());
/// ```
#[derive(Clone)]
pub struct Cluster {
    pub(super) hosts: Vec<String>,
    pub(super) process: usize,
    pub(super) key: [u8; 32],
    pub(super) connect_timeout: Duration,
    /// How long a peer may send nothing, or a handshake may take.
    pub(super) peer_timeout: Duration,
}

impl Cluster {
    /// Describes a cluster by the `host:port` of every process, the index of this one among them,
    /// and a secret of at least 16 bytes. This process listens on its own entry.
    pub fn new(
        hosts: impl IntoIterator<Item = impl fmt::Display>,
        process: usize,
        secret: impl AsRef<[u8]>,
    ) -> Result<Self> {
        let hosts: Vec<_> = hosts.into_iter().map(|host| host.to_string()).collect();
        check_hosts(&hosts)?;
        let Some(last) = hosts.len().checked_sub(1) else {
            return Err(invalid("a cluster needs at least one `host:port`"));
        };
        if process > last {
            return Err(invalid(format_args!(
                "there is no process {process}: the cluster's hosts are numbered from 0 to {last}"
            )));
        }
        if secret.as_ref().len() < SHORTEST_SECRET {
            return Err(invalid(format_args!(
                "the cluster's secret must have at least {SHORTEST_SECRET} bytes: {MAKE_A_SECRET}"
            )));
        }
        let key = Sha256::new().chain_update("dataflow cluster secret").chain_update(secret);
        Ok(Self {
            hosts,
            process,
            key: key.finalize().into(),
            connect_timeout: Duration::from_secs(60),
            peer_timeout: Duration::from_secs(6),
        })
    }

    /// Reads the arguments of [`new`](Self::new) from `DATAFLOW_HOSTS` (separated by commas),
    /// `DATAFLOW_PROCESS` and `DATAFLOW_SECRET`.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(|name| env::var(name))
    }

    pub(super) fn from_variables(
        lookup: impl Fn(&str) -> Result<String, env::VarError>,
    ) -> Result<Self> {
        let variable = |name, advice| {
            lookup(name).map_err(|error| match error {
                env::VarError::NotPresent => invalid(format_args!("{name} is not set: {advice}")),
                // The error's own text would show the value, which may be the secret.
                env::VarError::NotUnicode(_) => invalid(format_args!("{name} is not UTF-8")),
            })
        };
        let hosts = variable(
            "DATAFLOW_HOSTS",
            "list the address of every process, as in `10.0.0.1:7000,10.0.0.2:7000`",
        )?;
        let index = "give this process's position in DATAFLOW_HOSTS, counted from 0";
        let process = variable("DATAFLOW_PROCESS", index)?;
        let process = process.trim().parse().map_err(|_| {
            invalid(format_args!("DATAFLOW_PROCESS is {process:?}, not a number: {index}"))
        })?;
        let secret = variable("DATAFLOW_SECRET", MAKE_A_SECRET)?;
        Self::new(hosts.split(',').map(str::trim), process, secret).map_err(|error| {
            invalid(format_args!(
                "{error}\n  in DATAFLOW_HOSTS, DATAFLOW_PROCESS or DATAFLOW_SECRET"
            ))
        })
    }

    /// Sets how long this process waits for the others to start. The default is 60 seconds.
    #[must_use]
    pub fn connect_within(self, connect_timeout: Duration) -> Self {
        Self { connect_timeout, ..self }
    }

    /// This process's index, and the address of each.
    pub(crate) fn members(&self) -> (usize, &[String]) {
        (self.process, &self.hosts)
    }

    pub(super) fn name(&self, process: usize) -> String {
        format!("process {process} ({})", self.hosts[process])
    }

    pub(super) fn peers(&self) -> impl Iterator<Item = usize> {
        (0..self.hosts.len()).filter(|&peer| peer != self.process)
    }
}

fn invalid(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Config, message)
}

fn check_hosts(hosts: &[String]) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    for host in hosts {
        let has_port = host.rsplit_once(':').is_some_and(|(name, port)| {
            !name.is_empty() && port.parse::<std::num::NonZeroU16>().is_ok()
        });
        if !has_port {
            return Err(invalid(format_args!(
                "the cluster's host {host:?} is not `host:port`, with a port from 1 to 65535"
            )));
        }
        if !seen.insert(host) {
            return Err(invalid(format_args!(
                "the cluster lists {host} twice: each process needs an address of its own"
            )));
        }
    }
    Ok(())
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("hosts", &self.hosts)
            .field("process", &self.process)
            .field("connect_within", &self.connect_timeout)
            .finish_non_exhaustive()
    }
}
