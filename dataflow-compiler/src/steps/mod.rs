//! What the language's sources, combiners, steps and sinks are. [`table`] declares each, once.

mod flows;
mod recipes;
mod rows;
mod sections;
mod sinks;
mod sources;
mod suggest;
mod table;

pub(crate) use flows::{CALL, ENTRY, EXIT, OPTIONAL_EXCHANGE, OPTIONAL_LINE_EXCHANGE};
pub(crate) use recipes::recipe;
pub(crate) use sections::Section;
pub(crate) use suggest::{is_other_name, nearest, suggest_step};
pub(crate) use table::{
    COMBINE, EARLY_EVERY, ENCODE, EXCHANGE, GATE, LINE_EXCHANGE, SETTINGS, SIDE_OUTPUT, STEPS,
    WINDOWS,
};

pub(crate) fn find(name: &str) -> Option<&'static Step> {
    STEPS.iter().find(|step| step.name() == name)
}

/// One row of the table.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    /// How it is written, starting with its name.
    pub usage: &'static str,
    pub role: Role,
    pub form: Form,
    pub type_argument: Presence,
    pub parameters: &'static [Parameter],
    pub options: &'static [Parameter],
    /// Whether it has state, and how that is made.
    pub has_state: bool,
    pub setup: Setup,
    /// Whether its arguments are records or state, which pages and metrics must not show.
    pub hides_arguments: bool,
    /// Whether its operator has `advance`.
    pub advances: bool,
    /// The method of `Stream` that declares it, if that is not its name.
    pub method: Option<&'static str>,
    pub helper: Helper,
    /// The runtime's macro that makes the operator's choices, once every step's types are known.
    pub choices: Option<&'static str>,
    pub time: TimeRule,
    pub key: KeyRule,
    /// Whether this source can give the same records again after a restart.
    pub replays: bool,
    /// Whether a checkpoint holds this step's state.
    pub is_saved: bool,
    /// Whether all workers can read this source, or write this sink.
    pub is_shared: bool,
    pub feature: Option<&'static str>,
}

/// How a step's state is made. Options follow its arguments as calls of methods.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Setup {
    /// `rt::name(plan.at(node), arguments…)`.
    Operator,
    /// `plan.method(node, arguments…)`.
    Plan(&'static str),
    /// `plan.method(node, rt::name(arguments…))`.
    Connector(&'static str),
    /// As `Connector("poll")`, for a source that workers can share only in another form.
    LazySource,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Source,
    Union,
    /// A combiner of two streams.
    Pair,
    Step,
    SideOutput,
    Sink,
}

impl Role {
    /// How many of its arguments are streams, at most.
    pub fn streams(self) -> usize {
        match self {
            Self::Union => usize::MAX,
            Self::Pair => 2,
            _ => 0,
        }
    }
}

/// How the expansion calls a step's operator. The runtime's `operators` module has the protocol.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// A built-in source of lines.
    Lines,
    /// A source of other values.
    Values,
    /// It has no operator: records pass straight through.
    Through,
    Map,
    Filter,
    Stamp,
    Push,
    /// It becomes part of the aggregate after it.
    Window,
    /// It is called as `Push`. `commutes` says that the order of its records does not matter.
    Aggregate {
        commutes: bool,
    },
    /// It aggregates in part, before an exchange, and is called as `Push`.
    Combine,
    /// It is a sink in one stage and a source in a later one.
    Exchange,
    /// The same if the runtime finds a need for it, and else records pass straight through.
    OptionalExchange,
    /// The call of a flow.
    Call,
    /// A parameter of this flow, or a result of a call.
    Entry,
    /// A result of this flow, or an argument of a call.
    Exit,
    Sink,
}

/// What the expansion passes before the user's closures.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Helper {
    None,
    /// For each input, a closure that makes a record outlive its batch.
    Own,
    /// A closure that makes an owned copy of a record.
    Copy,
    /// A closure that writes a record as text.
    Show,
    /// A closure that makes a Kafka message of a record. The user's closures go inside it.
    Message,
    /// A marker that says whether there are event time and timers.
    Clock,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TimeRule {
    Keeps,
    /// It keeps that of its first input.
    KeepsFirst,
    /// It gives event time, by which records may be late.
    Gives,
    /// It gives event time, by which none is late.
    GivesPunctual,
    /// It needs event time, and says what happens to late records.
    Needs,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum KeyRule {
    Keeps,
    Gives,
    /// It works by key if there is one, and its results have none.
    Uses,
    /// As `Uses`, but there must be a key.
    Needs,
    /// There must be a key, and its results keep it.
    NeedsAndKeeps,
    /// Its records have no key.
    Drops,
}

#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    pub presence: Presence,
    /// Whether it is an option on which the type of the records depends.
    pub decides_type: bool,
}

impl Parameter {
    /// Whether this option is a parameter in its step's signature in the reference, as it must be
    /// if it shares a type with the step.
    pub fn is_in_signature(&self) -> bool {
        self.decides_type || self.kind.is_closure()
    }
}

/// What an argument is. Closures go to the step's operator, and the rest to its state: those that
/// are `Optional` through a method of their name, the others in order.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Closure,
    /// A closure from `&record` to a value that is kept, in its owned form.
    Projection,
    /// A closure from `&record` to its event time.
    Time,
    /// A closure from `&record` to a key.
    Key,
    /// A value that the operator is lent for each batch.
    Initial,
    /// Calls of aggregates that commute.
    Aggregates,
    /// A value that the job takes.
    Value,
    /// A `Value` whose type this gate of the runtime's `checks` vouches for.
    Gated(&'static str),
    /// A value that the job only looks at.
    Borrowed,
    Port,
    /// A `u8` that stands for a character.
    Byte,
    /// A number that is at least 0.
    Number,
    /// A number that is at least 1.
    Count,
    Duration,
    PositiveDuration,
    /// A duration that may have a minus sign.
    SignedDuration,
    /// A duration, or the word `any` for no limit.
    DurationOrAny,
    /// A number of bytes.
    Size,
    /// A string literal that names the step in checkpoints.
    Id,
    /// A function from the state as it was saved to the state as it is now.
    Migration,
    /// A range of durations with signs.
    Range,
    /// One of the variants of the runtime's enum that is named like the parameter.
    Choice(&'static [&'static str]),
    /// A row of [`WINDOWS`].
    Window,
    /// The word `false`, by which a source says that it cannot replay.
    Replay,
    /// `drop`, or a name for a stream of rejected records.
    Side,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Presence {
    Never,
    Required,
    Optional,
    /// Optional, and then these tokens.
    Default(&'static str),
    /// Any number, passed as an array.
    Many,
}

impl Kind {
    pub fn is_closure(self) -> bool {
        matches!(self, Self::Closure | Self::Projection | Self::Time | Self::Key)
    }

    /// The words of the language that it may be.
    pub fn words(self) -> &'static [&'static str] {
        match self {
            Self::Choice(words) => words,
            Self::Side => &["drop"],
            Self::DurationOrAny => &["any"],
            _ => &[],
        }
    }

    /// Whether it goes to the step's state, and not to its operator.
    pub fn is_for_state(self) -> bool {
        !self.is_closure() && self != Self::Initial
    }
}

impl Step {
    pub fn name(&self) -> &'static str {
        self.usage.split(['(', ':']).next().unwrap_or_default()
    }

    /// Whether it stands before the first `->`.
    pub fn starts_pipeline(&self) -> bool {
        matches!(self.role, Role::Source | Role::Union | Role::Pair)
    }

    pub fn option(&self, name: &str) -> Option<&'static Parameter> {
        self.options.iter().find(|option| option.name == name)
    }

    /// Whether its brackets may hold anything but the `id` and `ttl` that any aggregate takes.
    pub fn takes_options(&self) -> bool {
        self.options.iter().any(|option| option.kind != Kind::Id && option.name != "ttl")
    }

    /// The parameters of its function in the reference, after its streams.
    pub fn signature(&self) -> impl Iterator<Item = &'static Parameter> {
        self.parameters.iter().chain(self.options.iter().filter(|option| option.is_in_signature()))
    }

    /// The option that says what happens to its rejected records: `late` or `errors`.
    pub fn side_option(&self) -> Option<&'static str> {
        self.options.iter().find(|option| option.kind == Kind::Side).map(|option| option.name)
    }

    /// How many parameters its closure `parameter` takes, as its default or the usage shows.
    pub fn arity(&self, parameter: &Parameter) -> Option<usize> {
        let written = match parameter.presence {
            Presence::Default(tokens) => tokens,
            _ => self.usage,
        };
        Some(written.split('|').nth(1)?.split(',').count())
    }

    /// Whether it may stand inside `aggregate(…)`.
    pub fn is_part(&self) -> bool {
        self.form == Form::Aggregate { commutes: true } && !self.has_parts()
    }

    pub fn has_parts(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.kind == Kind::Aggregates)
    }

    /// Whether it treats each record by itself, whatever came before.
    pub fn is_stateless(&self) -> bool {
        matches!(self.form, Form::Map | Form::Filter | Form::Push) && !self.advances
    }
}
