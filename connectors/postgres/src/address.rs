//! Reads a connection string. No message quotes it, since it may hold a password.

use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

#[derive(Clone)]
pub(crate) struct Address {
    pub config: Config,
    /// The file of `sslrootcert`.
    pub roots: Option<String>,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const FORM: &str = "cannot read the connection string: expected \
            postgres://user:password@host:port/database?sslmode=require or the form \
            `host=… user=…`. In a URL, percent-encode any `@`, `/` or `%` in the password";
        let is_url = text.starts_with("postgres://") || text.starts_with("postgresql://");
        let (base, settings, separator) = match text.rsplit_once('?') {
            Some((base, query)) if is_url && !query.contains('@') => {
                (format!("{base}?"), query, "&")
            }
            _ if is_url => (text.to_owned(), "", "&"),
            _ => (String::new(), text, " "),
        };
        // `tokio-postgres` leaves certificates to its caller, and knows none of their settings.
        let mut roots = None;
        let known = settings.split(separator).filter_map(|setting| match setting.split_once('=') {
            Some(("sslmode", "verify-ca" | "verify-full")) => Some("sslmode=require"),
            Some(("sslrootcert", file)) => {
                roots = Some(file.trim_matches('\'').replace("%2F", "/"));
                None
            }
            _ => Some(setting),
        });
        let text = base + &Vec::from_iter(known).join(separator);
        let mut config: Config = text.parse().map_err(|_| FORM)?;
        // Part of a password with an `@` has been taken for one of these.
        if format!("{:?}{:?}", config.get_hosts(), config.get_dbname()).contains('@') {
            return Err(FORM);
        }
        if roots.is_some() && config.get_ssl_mode() == SslMode::Prefer {
            config.ssl_mode(SslMode::Require);
        }
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("dataflow");
        }
        // A server that has vanished closes nothing, and the system's own limits are hours.
        if !text.contains("keepalives") {
            config.keepalives_idle(Duration::from_secs(20));
            config.keepalives_interval(Duration::from_secs(10)).keepalives_retries(4);
        }
        Ok(Self { config, roots: roots.filter(|file| file != "system") })
    }

    pub fn database(&self) -> &str {
        self.config.get_dbname().or(self.config.get_user()).unwrap_or_default()
    }
}
