//! The wanted part of a file's schema, as a tree that knows its levels.

use std::ops::Range;

use dataflow_core::Result;
use parquet::basic::{ConvertedType, Repetition};
use parquet::schema::types::{SchemaDescriptor, Type};

use super::leaf::Leaf;
use super::probe::Fields;

pub(super) struct Layout {
    pub root: Node,
    /// The file's index of each column that is read.
    pub columns: Vec<usize>,
    /// The definition level at which each of them has a value.
    pub defined_at: Vec<i16>,
    /// The names of all the file's top-level fields.
    pub names: Vec<String>,
    /// The column of each field in turn, if the record is a derived struct of single values.
    pub flat: Option<Vec<(usize, Leaf)>>,
}

pub(super) struct Node {
    pub name: String,
    /// As in `orders[].price`.
    pub path: String,
    /// The definition level from which it is not null.
    pub definition: i16,
    /// How many lists it is in.
    pub depth: i16,
    /// Its part of [`Layout::columns`].
    pub columns: Range<usize>,
    pub kind: Kind,
}

pub(super) enum Kind {
    Leaf(Leaf),
    Struct(Vec<Node>),
    List(Box<Node>),
    /// A list of structs that have a key and a value.
    Map(Box<Node>),
}

impl Node {
    pub fn type_name(&self) -> String {
        match &self.kind {
            Kind::Leaf(leaf) => leaf.to_string(),
            Kind::Struct(_) => "struct".into(),
            Kind::List(item) => format!("list of {}", item.type_name()),
            Kind::Map(_) => "map".into(),
        }
    }

    pub fn fields(&self) -> &[Node] {
        if let Kind::Struct(fields) = &self.kind { fields } else { &[] }
    }
}

impl Layout {
    /// With the top-level fields that are `wanted`, or else with all.
    pub fn new(schema: &SchemaDescriptor, wanted: Option<Fields>) -> Result<Self> {
        let derived_fields = wanted.filter(|it| it.is_derived).map(|it| it.names);
        let wanted = wanted.map(|it| it.names);
        let all = schema.root_schema().get_fields();
        let names = Vec::from_iter(all.iter().map(|field| field.name().to_owned()));
        let is_wanted = |index: &usize| wanted.is_none_or(|it| it.contains(&&*names[*index]));
        let columns =
            (0..schema.num_columns()).filter(|&it| is_wanted(&schema.get_column_root_idx(it)));
        let (columns, mut builder) = (columns.collect(), Builder::default());
        let fields =
            (0..all.len()).filter(is_wanted).map(|index| builder.field(&all[index], "", (0, 0)));
        let fields: Vec<_> = fields.collect::<Result<_>>()?;
        if let Some(wanted @ [_, ..]) = wanted.filter(|_| fields.is_empty()) {
            let (wanted, names) = (wanted.join("`, `"), names.join("`, `"));
            return Err(format!("it has none of the columns `{wanted}`, but `{names}`").into());
        }
        let flat = derived_fields.and_then(|names| flat_columns(names, &fields));
        let root = builder.node("", "", (0, 0), 0, Kind::Struct(fields));
        Ok(Self { root, columns, defined_at: builder.defined_at, names, flat })
    }
}

/// `None` unless each of these names has one of the nodes, and that is a column of single values.
fn flat_columns(names: &[&str], nodes: &[Node]) -> Option<Vec<(usize, Leaf)>> {
    let column = |name: &&str| {
        let node = nodes.iter().find(|node| node.name == *name)?;
        let Kind::Leaf(leaf) = node.kind else { return None };
        Some((node.columns.start, leaf))
    };
    if names.len() == nodes.len() { names.iter().map(column).collect() } else { None }
}

/// A definition level and a depth.
type Levels = (i16, i16);

#[derive(Default)]
struct Builder {
    defined_at: Vec<i16>,
}

impl Builder {
    fn node(&self, name: &str, path: &str, levels: Levels, start: usize, kind: Kind) -> Node {
        let (columns, (definition, depth)) = (start..self.defined_at.len(), levels);
        Node { name: name.into(), path: path.into(), definition, depth, columns, kind }
    }

    fn field(&mut self, field: &Type, parent: &str, levels: Levels) -> Result<Node> {
        let dot = if parent.is_empty() { "" } else { "." };
        self.at(field, &format!("{parent}{dot}{}", field.name()), levels)
    }

    /// `field`, in a parent that is there at these levels.
    fn at(&mut self, field: &Type, path: &str, (definition, depth): Levels) -> Result<Node> {
        match repetition(field) {
            Repetition::REQUIRED => self.contents(field, path, (definition, depth)),
            Repetition::OPTIONAL => self.contents(field, path, (definition + 1, depth)),
            // Outside a list's own group, this is the oldest way to write one.
            Repetition::REPEATED => {
                let item =
                    self.contents(field, &format!("{path}[]"), (definition + 1, depth + 1))?;
                let start = item.columns.start;
                Ok(self.node(
                    field.name(),
                    path,
                    (definition, depth),
                    start,
                    Kind::List(Box::new(item)),
                ))
            }
        }
    }

    /// `field`, which is there at these levels.
    fn contents(&mut self, field: &Type, path: &str, levels: Levels) -> Result<Node> {
        let start = self.defined_at.len();
        if field.is_primitive() {
            self.defined_at.push(levels.0);
            return Ok(self.node(field.name(), path, levels, start, Kind::Leaf(Leaf::of(field))));
        }
        let (item_path, item_levels) = (format!("{path}[]"), (levels.0 + 1, levels.1 + 1));
        let kind = match (field.get_basic_info().converted_type(), field.get_fields()) {
            (_, []) => return Err(format!("its column `{path}` is a group with no fields").into()),
            (ConvertedType::LIST, [inner]) if repetition(inner) == Repetition::REPEATED => {
                Kind::List(Box::new(match wrapped_item(field, inner) {
                    Some(item) => self.at(item, &item_path, item_levels)?,
                    None => self.contents(inner, &item_path, item_levels)?,
                }))
            }
            (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [entry])
                if repetition(entry) == Repetition::REPEATED =>
            {
                let entry = self.contents(entry, &item_path, item_levels)?;
                if entry.fields().len() == 2 {
                    Kind::Map(entry.into())
                } else {
                    Kind::List(entry.into())
                }
            }
            (_, fields) => Kind::Struct(
                fields
                    .iter()
                    .map(|inner| self.field(inner, path, levels))
                    .collect::<Result<_>>()?,
            ),
        };
        Ok(self.node(field.name(), path, levels, start, kind))
    }
}

fn repetition(field: &Type) -> Repetition {
    let info = field.get_basic_info();
    if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED }
}

/// The item inside a list's repeated group. In the lists of older writers, that group is the item.
fn wrapped_item<'t>(list: &Type, repeated: &'t Type) -> Option<&'t Type> {
    let is_item = repeated.is_primitive()
        || repeated.name() == "array"
        || repeated.name() == format!("{}_tuple", list.name());
    match if is_item { &[] } else { repeated.get_fields() } {
        [item] if repetition(item) != Repetition::REPEATED => Some(item),
        _ => None,
    }
}
