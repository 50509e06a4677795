//! A topic and the settings with which a client reaches it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use dataflow_core::{BoxError, Error, ErrorKind, Result};
use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;

/// How the names of librdkafka's secret settings end.
const SECRETS: [&str; 6] =
    ["password", "passphrase", "secret", "key.pem", "jaas.config", "oauthbearer.config"];

/// Gives an OAuth token, and how long it is valid.
type TokenProvider = dyn Fn() -> Result<(String, Duration)> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Address {
    brokers: String,
    pub topic: String,
    pub timeout: Duration,
    pub config: ClientConfig,
    pub token: Option<Arc<TokenProvider>>,
    /// The first thing that is wrong with the step's arguments.
    refusal: Option<String>,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "topic {} at {}", self.topic, self.brokers)
    }
}

impl Address {
    pub fn new(brokers: &str, topic: &str, timeout: Duration) -> Self {
        // Set up by librdkafka, OpenSSL would free its state as the program exits, and crash a
        // client that is still stuck on a dead broker.
        openssl_sys::init();
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", brokers).set("allow.auto.create.topics", "false");
        let mut address = Self {
            brokers: brokers.to_owned(),
            topic: topic.to_owned(),
            timeout,
            config,
            token: None,
            refusal: None,
        };
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if !(1..=249).contains(&topic.len()) || !topic.chars().all(is_legal) {
            address.refuse(format_args!(
                "{topic:?} is not a topic's name: expected 1 to 249 letters, digits, `.`, `_` or `-`"
            ));
        }
        if brokers.trim().is_empty() || brokers.contains('@') {
            address
                .refuse("expected brokers such as \"a:9092,b:9092\"; credentials go in `config`");
        }
        if timeout < Duration::from_millis(1) {
            address.refuse(format_args!("`timeout` must be at least 1ms, but is {timeout:?}"));
        }
        address
    }

    /// Adds the user's settings, and refuses those that the step's promises rest on.
    pub fn configure(
        &mut self,
        defaults: &[(&str, &str)],
        settings: impl IntoIterator<Item = impl Setting>,
        reserved: &[&str],
    ) {
        self.config.extend(defaults.iter().map(|&(name, value)| (name.into(), value.into())));
        for setting in settings {
            let (name, value) = setting.parts();
            // librdkafka takes a topic's settings with or without this prefix.
            let short = name.strip_prefix("topic.");
            let is_alias = |short: &&str| !short.starts_with("metadata.") && *short != "blacklist";
            let name = short.filter(is_alias).unwrap_or(name);
            if reserved.contains(&name)
                || ["bootstrap.servers", "metadata.broker.list"].contains(&name)
            {
                self.refuse(format_args!("`config` cannot set `{name}`: this step sets it itself"));
            }
            self.config.set(name, value);
        }
        if let Err(error) = self.config.create_native_config() {
            self.refuse(self.explain(&error));
        }
    }

    pub fn set_token<E: Into<BoxError>>(
        &mut self,
        token: impl Fn() -> Result<(String, Duration), E> + Send + Sync + 'static,
    ) {
        self.token = Some(Arc::new(move || token().map_err(Into::into)));
        if self.config.get("security.protocol").is_none() {
            self.config.set("security.protocol", "sasl_ssl");
        }
        if self.config.get("sasl.mechanism").or(self.config.get("sasl.mechanisms")).is_none() {
            self.config.set("sasl.mechanism", "OAUTHBEARER");
        }
    }

    /// A setting as librdkafka understands it: under any of its names, and with its default.
    pub fn setting(&self, name: &str) -> String {
        self.config.create_native_config().and_then(|config| config.get(name)).unwrap_or_default()
    }

    /// A numeric [setting](Self::setting), unless it is negative, which turns a feature off.
    pub fn number(&self, name: &str) -> Option<u64> {
        self.setting(name).parse().ok()
    }

    pub fn refuse(&mut self, cause: impl fmt::Display) {
        self.refusal.get_or_insert_with(|| cause.to_string());
    }

    pub fn validate(&self) -> Result<()> {
        let wants_token = self.setting("security.protocol").starts_with("sasl")
            && self.setting("sasl.mechanism") == "OAUTHBEARER";
        let makes_tokens = self.setting("sasl.oauthbearer.method") == "oidc"
            || self.setting("enable.sasl.oauthbearer.unsecure.jwt") == "true";
        let cause = match (&self.refusal, &self.token) {
            (Some(refusal), _) => refusal,
            (None, None) if wants_token && !makes_tokens => {
                "OAUTHBEARER needs a token: add `token = || …`, which returns one and its lifetime"
            }
            (None, Some(_)) if !wants_token => {
                "`token` is for SASL's OAUTHBEARER, but `config` sets another protocol or mechanism"
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Config, cause).into())
    }

    /// The job's error, where `action` is "read" or "write to".
    pub fn cannot(&self, action: &str, cause: &str) -> BoxError {
        let error = Error::new(ErrorKind::Io, format_args!("cannot {action} {self}: {cause}"));
        // It then quotes the error of the user's closure, which may hold a credential.
        if cause.contains("OAUTHBEARER token") { error.private() } else { error }.into()
    }

    /// The client's error, without any secret that it quotes.
    pub fn explain(&self, error: &KafkaError) -> String {
        self.without_secrets(match error {
            KafkaError::ClientConfig(_, cause, name, _) => format!("bad setting `{name}`: {cause}"),
            _ => error.to_string(),
        })
    }

    pub fn without_secrets(&self, text: String) -> String {
        let names = self.config.config_map().into_keys();
        let names = names.filter(|name| SECRETS.iter().any(|end| name.ends_with(end)));
        let secrets = names.filter_map(|name| self.config.get(name)).filter(|it| !it.is_empty());
        secrets.fold(text, |text, secret| text.replace(secret, "***"))
    }
}

/// One of the client's settings.
#[diagnostic::on_unimplemented(
    message = "expected a Kafka setting as a pair of strings, found `{Self}`",
    label = "expected settings such as `[(\"security.protocol\", \"ssl\")]`"
)]
pub trait Setting {
    fn parts(&self) -> (&str, &str);
}

#[diagnostic::do_not_recommend]
impl<N: AsRef<str>, V: AsRef<str>> Setting for (N, V) {
    fn parts(&self) -> (&str, &str) {
        (self.0.as_ref(), self.1.as_ref())
    }
}

#[diagnostic::do_not_recommend]
impl<S: Setting> Setting for &S {
    fn parts(&self) -> (&str, &str) {
        S::parts(self)
    }
}
