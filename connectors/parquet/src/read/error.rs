//! Why a row does not fit its type.

use std::fmt::{self, Display};

use serde::de::{self, Expected, Unexpected};

use super::schema::Node;

#[derive(Debug)]
pub(super) struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: Kind,
    /// The path and the type of the innermost column or group that it is in.
    place: Option<(String, String)>,
}

#[derive(Debug)]
enum Kind {
    /// No value of the column would fit. It has what the field expects.
    Type(String),
    Null(String),
    Missing(&'static str),
    Value(String),
}

impl Error {
    fn new(kind: Kind) -> Self {
        Self(Box::new(Details { kind, place: None }))
    }

    #[cold]
    pub fn within(mut self, node: &Node) -> Self {
        self.0.place.get_or_insert_with(|| (node.path.clone(), node.type_name()));
        self
    }

    /// Whether the file's schema is at fault, and not one value.
    pub fn is_of_schema(&self) -> bool {
        matches!(self.0.kind, Kind::Type(_) | Kind::Missing(_))
    }

    /// `record` is the type of a row, and `columns` are all of the file's.
    pub fn explain(&self, record: &str, columns: &[String]) -> String {
        let (path, kind) = self.0.place.clone().unwrap_or_default();
        let record = if record.contains(['<', '(']) { None } else { record.rsplit("::").next() }
            .unwrap_or(record);
        let column = format!("the column `{path}` ({kind})");
        let field = format!("the field `{}` of `{record}`", path.replace("[]", ""));
        match &self.0.kind {
            Kind::Missing(name) if path.is_empty() => format!(
                "there is no column for the field `{name}` of `{record}`; the columns are `{}`",
                columns.join("`, `")
            ),
            Kind::Missing(name) => format!("{column} has no `{name}`, which {field} needs"),
            _ if path.is_empty() => {
                format!("the columns `{}` do not fit `{record}`: {self}", columns.join("`, `"))
            }
            _ => format!("{column} does not fit {field}: {self}"),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.kind {
            Kind::Type(expected) => write!(f, "expected {expected}"),
            Kind::Null(expected) => {
                write!(f, "expected {expected}, found null; an `Option` takes both")
            }
            Kind::Missing(name) => write!(f, "`{name}` is missing"),
            Kind::Value(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: Display>(cause: T) -> Self {
        Self::new(Kind::Value(cause.to_string()))
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        match found {
            Unexpected::Unit => Self::new(Kind::Null(expected.to_string())),
            _ => Self::new(Kind::Type(expected.to_string())),
        }
    }

    fn missing_field(name: &'static str) -> Self {
        Self::new(Kind::Missing(name))
    }
}
