//! A job's graph, drawn by the library's own code.

use dataflow_compiler::{Flow, Job, outline};
use dataflow_runtime::{Graph, Role};

use crate::arguments::Format;

/// `flows` are those of the job's file.
pub fn draw(job: &Job, flows: &[Flow], file: &str, format: Format) -> String {
    let mut builder =
        Builder { graph: Graph::default(), flows, file: lasting(file), open: Vec::new() };
    builder.add(job, None, Vec::new());
    let graph = builder.graph;
    match format {
        Format::Text => graph.to_string(),
        Format::Mermaid => graph.to_mermaid(),
        Format::Dot => graph.to_dot(),
        Format::Json => graph.to_json(),
    }
}

struct Builder<'f> {
    graph: Graph,
    flows: &'f [Flow],
    file: &'static str,
    /// The calls that are being added, so that one which calls itself ends.
    open: Vec<&'static str>,
}

impl<'f> Builder<'f> {
    /// Adds the nodes of a job, or of a `call` of a flow, and returns those that have its results.
    fn add(&mut self, job: &Job, call: Option<usize>, arguments: Vec<usize>) -> Vec<usize> {
        let (mut arguments, mut results) = (arguments.into_iter(), Vec::new());
        // For each entry, the node that has each of its results.
        let mut streams: Vec<Vec<usize>> = Vec::new();
        for entry in job.outline() {
            let edges = entry.inputs.iter().zip(&entry.results);
            let inputs =
                edges.filter_map(|(&at, &nth)| streams[at].get(nth).or(streams[at].first()));
            let (inputs, text) = (Vec::from_iter(inputs.copied()), lasting(entry.text));
            let location = (self.file, entry.line);
            streams.push(match entry.kind {
                "entry" if call.is_some() => Vec::from_iter(arguments.next()),
                "exit" if call.is_some() => {
                    results.extend(inputs);
                    Vec::new()
                }
                "flow" if let Some(callee) = self.callee(text) => {
                    let group = self.graph.add_call(text, location, call);
                    self.open.push(text);
                    let results = self.add(callee, Some(group), inputs);
                    self.open.pop();
                    results
                }
                kind => {
                    let element_type = entry.element_type.unwrap_or("_".into());
                    let id = self.graph.add(
                        role(entry.role),
                        inputs,
                        kind,
                        text,
                        element_type,
                        location,
                    );
                    self.graph.set_call(id, call);
                    if kind == "union" {
                        self.graph.mark_union(id);
                    }
                    vec![id]
                }
            });
        }
        results
    }

    /// The flow that `self::name` means, if the file has just one. Other paths need rustc.
    fn callee(&self, path: &str) -> Option<&'f Job> {
        let name = path.strip_prefix("self::").filter(|_| !self.open.contains(&path))?;
        let [only] = Vec::from_iter(self.flows.iter().filter(|it| it.name() == name))[..] else {
            return None;
        };
        only.job.as_ref().ok()
    }
}

/// A graph's texts are literals in a user's program. Here they last until the command ends.
fn lasting(text: &str) -> &'static str {
    text.to_owned().leak()
}

fn role(role: outline::Role) -> Role {
    match role {
        outline::Role::Source => Role::Source,
        outline::Role::Combiner => Role::Combiner,
        outline::Role::Step => Role::Step,
        outline::Role::SideOutput => Role::SideOutput,
        outline::Role::Sink => Role::Sink,
    }
}
