//! What the rows of the table are built from.

use super::Kind::{Borrowed, Closure, Port, PositiveDuration, Side, Value};
use super::{Form, Helper, KeyRule, Kind, Parameter, Presence, Role, Setup, Step, TimeRule};

pub(super) const ERRORS: Parameter = optional("errors", Side);
pub(super) const TOKEN: Parameter = optional("token", Value);
pub(super) const CONFIG: Parameter = defaulted("config", Value, "[(\"\", \"\"); 0]");
pub(super) const TIMEOUT: Parameter = defaulted("timeout", PositiveDuration, "30s");
pub(super) const TOPIC: &[Parameter] =
    &[required("brokers", Borrowed), required("topic", Borrowed)];
pub(super) const FUNCTION: &[Parameter] = &[required("f", Closure)];
pub(super) const PATH: &[Parameter] = &[required("path", Borrowed)];
pub(super) const ADDRESS: &[Parameter] = &[required("host", Borrowed), required("port", Port)];

pub(super) const fn new(usage: &'static str, role: Role, form: Form) -> Step {
    Step {
        usage,
        role,
        form,
        type_argument: Presence::Never,
        parameters: &[],
        options: &[],
        has_state: false,
        setup: Setup::Operator,
        hides_arguments: false,
        advances: false,
        method: None,
        helper: Helper::None,
        choices: None,
        time: TimeRule::Keeps,
        key: KeyRule::Keeps,
        replays: false,
        is_saved: false,
        is_shared: false,
        feature: None,
    }
}

pub(super) const fn step(usage: &'static str, form: Form) -> Step {
    new(usage, Role::Step, form)
}

impl Step {
    pub(super) const fn takes(self, parameters: &'static [Parameter]) -> Self {
        Self { parameters, ..self }
    }

    pub(super) const fn options(self, options: &'static [Parameter]) -> Self {
        Self { options, ..self }
    }

    pub(super) const fn typed(self, type_argument: Presence) -> Self {
        Self { type_argument, ..self }
    }

    pub(super) const fn shared(self, is_shared: bool) -> Self {
        Self { is_shared, ..self }
    }

    pub(super) const fn replays(self) -> Self {
        Self { replays: true, ..self }
    }

    pub(super) const fn saved(self, is_saved: bool) -> Self {
        Self { is_saved, ..self }
    }

    /// Unless it is also saved, each worker and each restart has a fresh copy.
    pub(super) const fn state(self) -> Self {
        Self { has_state: true, ..self }
    }

    pub(super) const fn setup(self, setup: Setup) -> Self {
        Self { setup, ..self.state() }
    }

    pub(super) const fn hides_arguments(self) -> Self {
        Self { hides_arguments: true, ..self }
    }

    pub(super) const fn advances(self) -> Self {
        Self { advances: true, ..self.state().saved(true) }
    }

    pub(super) const fn method(self, method: &'static str) -> Self {
        Self { method: Some(method), ..self }
    }

    pub(super) const fn feature(self, feature: &'static str) -> Self {
        Self { feature: Some(feature), ..self }
    }

    pub(super) const fn helper(self, helper: Helper) -> Self {
        Self { helper, ..self }
    }

    pub(super) const fn choices(self, chooser: &'static str) -> Self {
        Self { choices: Some(chooser), ..self }
    }

    pub(super) const fn time(self, time: TimeRule) -> Self {
        Self { time, ..self }
    }

    pub(super) const fn key(self, key: KeyRule) -> Self {
        Self { key, ..self }
    }
}

pub(super) const fn required(name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, kind, presence: Presence::Required, decides_type: false }
}

pub(super) const fn optional(name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, kind, presence: Presence::Optional, decides_type: false }
}

pub(super) const fn defaulted(name: &'static str, kind: Kind, tokens: &'static str) -> Parameter {
    Parameter { name, kind, presence: Presence::Default(tokens), decides_type: false }
}

pub(super) const fn many(name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, kind, presence: Presence::Many, decides_type: false }
}
