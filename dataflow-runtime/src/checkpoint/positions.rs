//! How far each input has been read, and each file written.

use serde::{Deserialize, Serialize};

use crate::engine::{Engine, Input, Party, Phase, Position, Worker};
use crate::sources::lines::Bookmark;

#[derive(Serialize, Deserialize)]
pub(super) struct InputPosition {
    /// The source's kind, and its path if it replays a file.
    name: String,
    records: u64,
    has_ended: bool,
    bookmark: Option<Bookmark>,
    /// A Kafka topic's. They follow the rest of a checkpoint, if any input has some.
    #[serde(skip)]
    pub partitions: Vec<Position>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct OutputPosition {
    pub path: String,
    pub length: u64,
}

/// Has the readers of the sources that replay keep bookmarks. Returns each input's name.
pub(super) fn start_marking(
    engine: &mut Engine<'_>,
    fleeting: &[usize],
) -> Result<Vec<String>, String> {
    let control = engine.control();
    let nodes: Vec<usize> = engine.worker.inputs.borrow().iter().map(|input| input.node).collect();
    let names = nodes.into_iter().enumerate().map(|(index, node)| {
        let kind = control.graph.nodes[node].kind;
        if kind == "kafka" {
            return Ok(format!("{kind}({})", engine.worker.inputs.borrow()[index].name));
        }
        let Some(reader) = engine.reader(index).filter(|_| !fleeting.contains(&node)) else {
            return Ok(kind.to_owned());
        };
        let name = reader.name();
        if reader.path().is_some_and(|path| path.exists() && !path.is_file()) {
            return Err(format!(
                "{name} is not a regular file, so it cannot be read again. Say `replay = false`"
            ));
        }
        reader.keep_bookmarks();
        Ok(format!("{kind}({name})"))
    });
    names.collect()
}

pub(super) fn of_inputs(worker: &Worker, names: &[String]) -> Vec<InputPosition> {
    let position = |(input, name): (&Input, &String)| InputPosition {
        name: name.clone(),
        records: input.volume.records,
        has_ended: input.phase == Phase::Ended && input.party == Party::Alone,
        bookmark: input.bookmark.clone(),
        partitions: input.partitions.read.clone(),
    };
    for input in worker.inputs.borrow_mut().iter_mut() {
        input.partitions.saving.clone_from(&input.partitions.read);
    }
    worker.inputs.borrow().iter().zip(names).map(position).collect()
}

/// Notes that the positions last taken have reached the disk.
pub(super) fn note_saved(worker: &Worker) {
    for input in worker.inputs.borrow_mut().iter_mut() {
        input.partitions.saved = std::mem::take(&mut input.partitions.saving);
    }
}

/// An error says what differs.
pub(super) fn resume_inputs(
    engine: &mut Engine<'_>,
    names: &[String],
    fleeting: &[usize],
    saved: Vec<InputPosition>,
) -> Result<(), String> {
    same_list("inputs", saved.iter().map(|input| &*input.name), names.iter().map(String::as_str))?;
    for (index, InputPosition { records, has_ended, bookmark, partitions, .. }) in
        saved.into_iter().enumerate()
    {
        let node = engine.worker.inputs.borrow()[index].node;
        // The header, and a row that spans lines, make a CSV file readable only from its start.
        let rereads = engine.worker.graph().nodes[node].kind == "csv";
        if let Some((reader, bookmark)) = engine.reader(index).zip(bookmark.as_ref())
            && reader.path().is_some_and(|path| !has_ended || path.exists())
        {
            let name = reader.name();
            reader
                .check(bookmark)
                .and_then(|()| if rereads { Ok(()) } else { reader.resume(bookmark) })
                .map_err(|error| format!("the input {name} is not as it was: {error}"))?;
        }
        let mut inputs = engine.worker.inputs.borrow_mut();
        let input = &mut inputs[index];
        input.resumes_after = match &bookmark {
            Some(bookmark) if rereads => bookmark.lines_read,
            None if !fleeting.contains(&node) => records,
            _ => 0,
        };
        (input.volume.records, input.bookmark) = (records, bookmark);
        drop(inputs);
        partitions.into_iter().for_each(|position| engine.worker.seat_partition(index, position));
        if has_ended {
            engine.end_input(index);
        }
    }
    Ok(())
}

/// An error says what differs.
pub(super) fn resume_outputs(worker: &Worker, saved: &[OutputPosition]) -> Result<(), String> {
    let mut outlets: Vec<_> = worker.outlets.iter().map(|outlet| outlet.borrow_mut()).collect();
    outlets.retain(|outlet| outlet.destination.path().is_some());
    let paths: Vec<String> = outlets.iter().map(|outlet| outlet.destination.name()).collect();
    same_list(
        "files written",
        saved.iter().map(|output| &*output.path),
        paths.iter().map(String::as_str),
    )?;
    for (outlet, OutputPosition { path, length }) in outlets.iter_mut().zip(saved) {
        let found = std::fs::metadata(path).map_or(0, |file| file.len());
        if found < *length {
            return Err(format!(
                "the output {path} has {found} bytes, but {length} had been written"
            ));
        }
        outlet.destination.keep(*length);
    }
    Ok(())
}

/// Says how the job's list of `what` differs from the checkpoint's.
pub(super) fn same_list<'t>(
    what: &str,
    saved: impl Iterator<Item = &'t str>,
    found: impl Iterator<Item = &'t str>,
) -> Result<(), String> {
    let (saved, found): (Vec<_>, Vec<_>) = (saved.collect(), found.collect());
    let list = |names: &[&str]| if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    if saved == found {
        Ok(())
    } else {
        Err(format!("its {what} are {}, but the job's are {}", list(&saved), list(&found)))
    }
}
