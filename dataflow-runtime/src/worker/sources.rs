//! A source without its type, so that workers are compiled once.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use dataflow_core::{
    Batch, Context, Enumerator, Position, Reader, Result, Source, Splits, Status, Volume,
};

use crate::graph::Transformation;
use crate::protocol::{AnyBatch, AnyValue, Input, InputKind, Phase, TypeKey};
use crate::sys::lock;

/// A source of the job, or one member of a `union(for …)`.
pub(crate) struct PlannedSource<'a> {
    pub node: usize,
    pub member: usize,
    pub name: Arc<str>,
    /// What a checkpoint knows it by.
    pub identity: String,
    pub kind: InputKind,
    pub source: Box<dyn AnySource + 'a>,
    /// Sources whose batches have the same number can use each other's.
    pub batch_type: u64,
    pub is_lazy: bool,
    /// See [`Enumerator::is_local`].
    pub is_local: bool,
    pub spawns: bool,
    pub acknowledges: bool,
    pub is_checkpointed: bool,
}

/// A split's name and position, and whether it has ended.
pub(super) type AnySplit = dataflow_core::Split<AnyValue>;

/// It keeps its enumerator, and its readers by the number of their input.
pub(crate) trait AnySource: Send + Sync {
    fn new_batch(&self) -> Arc<dyn AnyBatch + '_>;
    fn discover(&self, cx: &Context<'_>) -> Result<(Status, Splits<AnyValue>)>;
    fn drop_enumerator(&self);
    fn open(&self, input: usize, split: &str, at: Option<AnyValue>, cx: &Context<'_>)
    -> Result<()>;
    fn read(&self, input: usize, batch: &mut dyn AnyBatch, cx: &Context<'_>) -> Result<Status>;
    fn observe(&self, input: usize, with_position: bool) -> (Volume, Option<AnyValue>);
    fn position_in(&self, input: usize, batch: &dyn AnyBatch) -> Option<AnyValue>;
    fn drain(&self, input: usize) -> bool;
    fn drop_reader(&self, input: usize);
    fn reads(&self, path: &Path) -> bool;
    fn resume(&self, splits: Vec<AnySplit>, cx: &Context<'_>) -> Result<()>;
    fn acknowledge(&self, splits: Vec<AnySplit>, cx: &Context<'_>) -> Result<()>;
    fn close(&self, cx: &Context<'_>);
}

type BatchOf<S> = <<S as Source>::Reader as Reader>::Batch;

/// The readers and the enumerator come first, so that they are dropped before their source.
struct Typed<S: Source> {
    readers: Mutex<HashMap<usize, Arc<Mutex<S::Reader>>>>,
    enumerator: Mutex<Option<Box<dyn Enumerator<Position<S>>>>>,
    source: Mutex<S>,
    key: TypeKey<BatchOf<S>>,
}

impl<'a> PlannedSource<'a> {
    pub fn new<S: Source + 'a>(
        mut source: S,
        key: TypeKey<BatchOf<S>>,
        (node, member): (&Transformation, usize),
        is_checkpointed: bool,
    ) -> Self {
        let (name, enumerator) = (source.name(), source.enumerator());
        Self {
            node: node.id,
            member,
            identity: match &name {
                Some(name) if is_checkpointed => format!("{}({name})", node.kind),
                _ => node.kind.to_owned(),
            },
            name: name.unwrap_or_else(|| node.input_name()).into(),
            kind: enumerator.as_ref().map_or(InputKind::Whole, |enumerator| {
                InputKind::Enumerator { accepts_clients: enumerator.accepts_clients() }
            }),
            is_local: enumerator.as_ref().is_some_and(|enumerator| enumerator.is_local()),
            source: Box::new(Typed {
                readers: Mutex::default(),
                enumerator: Mutex::new(enumerator),
                source: Mutex::new(source),
                key,
            }),
            batch_type: key.number(),
            is_lazy: BatchOf::<S>::IS_LAZY,
            spawns: S::SPAWNS,
            acknowledges: S::ACKNOWLEDGES,
            is_checkpointed,
        }
    }

    pub(super) fn keeps_positions(&self) -> bool {
        self.acknowledges || self.is_checkpointed
    }
}

impl<S: Source> Typed<S> {
    fn with_reader<R>(&self, input: usize, call: impl FnOnce(&mut S::Reader) -> R) -> R {
        let reader = Arc::clone(&lock(&self.readers)[&input]);
        call(&mut lock(&reader))
    }

    fn typed(splits: Vec<AnySplit>) -> Result<Vec<dataflow_core::Split<Position<S>>>> {
        let typed = splits.into_iter().map(|split| {
            let position = split.position.map(AnyValue::into_typed).transpose()?;
            Ok(dataflow_core::Split::new(split.name, position, split.has_ended))
        });
        typed.collect()
    }
}

impl<S: Source> AnySource for Typed<S> {
    fn new_batch(&self) -> Arc<dyn AnyBatch + '_> {
        Arc::new(self.key.wrap(Default::default()))
    }

    fn discover(&self, cx: &Context<'_>) -> Result<(Status, Splits<AnyValue>)> {
        let (mut splits, mut enumerator) = (Splits::default(), lock(&self.enumerator));
        let status =
            enumerator.as_mut().map_or(Ok(Status::Ended), |it| it.discover(&mut splits, cx))?;
        let mut erased = Splits::default();
        splits.take_removed().into_iter().for_each(|name| erased.remove(name));
        for (name, position) in splits {
            match position {
                Some(position) => erased.add_at(name, AnyValue::new(position)),
                None => erased.add(name),
            }
        }
        Ok((status, erased))
    }

    fn drop_enumerator(&self) {
        lock(&self.enumerator).take();
    }

    fn open(
        &self,
        input: usize,
        split: &str,
        at: Option<AnyValue>,
        cx: &Context<'_>,
    ) -> Result<()> {
        let reader =
            lock(&self.source).open(split, at.map(AnyValue::into_typed).transpose()?, cx)?;
        lock(&self.readers).insert(input, Arc::new(Mutex::new(reader)));
        Ok(())
    }

    fn read(&self, input: usize, batch: &mut dyn AnyBatch, cx: &Context<'_>) -> Result<Status> {
        let batch = self.key.get_mut(batch).expect("a source is given batches of its own type");
        self.with_reader(input, |reader| reader.read(batch, cx))
    }

    fn observe(&self, input: usize, with_position: bool) -> (Volume, Option<AnyValue>) {
        self.with_reader(input, |reader| {
            (reader.volume(), with_position.then(|| AnyValue::new(reader.position())))
        })
    }

    fn position_in(&self, input: usize, batch: &dyn AnyBatch) -> Option<AnyValue> {
        let batch = self.key.get(batch).expect("a source is given batches of its own type");
        self.with_reader(input, |reader| reader.position_in(batch)).map(AnyValue::new)
    }

    fn drain(&self, input: usize) -> bool {
        self.with_reader(input, Reader::drain)
    }

    fn drop_reader(&self, input: usize) {
        let reader = lock(&self.readers).remove(&input);
        drop(reader);
    }

    fn reads(&self, path: &Path) -> bool {
        lock(&self.source).reads(path)
    }

    fn resume(&self, splits: Vec<AnySplit>, cx: &Context<'_>) -> Result<()> {
        lock(&self.source).resume(&Self::typed(splits)?, cx)
    }

    fn acknowledge(&self, splits: Vec<AnySplit>, cx: &Context<'_>) -> Result<()> {
        lock(&self.source).acknowledge(&Self::typed(splits)?, cx)
    }

    fn close(&self, cx: &Context<'_>) {
        self.drop_enumerator();
        lock(&self.source).close(cx);
    }
}

/// The splits of the `source`th source, by a table of inputs.
pub(super) fn splits_of(source: usize, inputs: &[Input]) -> Vec<AnySplit> {
    let own = inputs.iter().enumerate().filter(|(index, input)| match input.kind {
        InputKind::Whole => *index == source,
        kind => kind.lasts() && kind.source() == Some(source),
    });
    let split = |(_, input): (usize, &Input)| {
        AnySplit::new(input.name.to_string(), input.position.clone(), input.phase == Phase::Ended)
    };
    own.map(split).collect()
}
