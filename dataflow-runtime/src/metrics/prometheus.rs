//! [`Metrics`] in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use super::{InputMetrics, InputState, JobState, Metrics};

impl Metrics {
    /// The figures in Prometheus's text format, as the dashboard serves them at `/metrics`.
    pub fn to_prometheus(&self) -> String {
        let mut page = Page(String::new());
        self.write_job(&mut page);
        self.write_steps(&mut page);
        self.write_inputs(&mut page);
        self.write_workers(&mut page);
        page.0
    }

    fn write_job(&self, page: &mut Page) {
        use JobState::{Cancelled, Failed, Finished, Running};
        let identity = [label("id", &self.id), label("name", self.name.as_deref().unwrap_or(""))];
        page.family("job_info", "The job's id and name.", [(identity.join(","), 1)]);
        let states = [Running, Finished, Cancelled, Failed]
            .map(|state| (label("state", state.word()), u8::from(state == self.state)));
        page.family("job_state", "1 for the state that the job is in.", states);
        let job = [(String::new(), self)];
        page.each(&job, "job_elapsed_seconds", "How long the job has run.", |job| {
            Some(job.elapsed.as_secs_f64())
        });
        page.each(&job, "checkpoint_age_seconds", "Time since the last checkpoint.", |job| {
            Some(job.checkpoint?.age.as_secs_f64())
        });
        page.each(&job, "checkpoint_size_bytes", "Size of the last checkpoint.", |job| {
            Some(job.checkpoint?.bytes)
        });
        page.each(&job, "checkpoint_written_bytes", "What the last checkpoint added.", |job| {
            Some(job.checkpoint?.written)
        });
        page.each(&job, "checkpoint_duration_seconds", "Time the last checkpoint took.", |job| {
            Some(job.checkpoint?.duration.as_secs_f64())
        });
    }

    fn write_steps(&self, page: &mut Page) {
        let labels = |id, kind| [label("step", id), label("kind", kind)].join(",");
        let steps: Vec<_> =
            self.steps.iter().enumerate().map(|(id, step)| (labels(id, step.kind), step)).collect();
        let texts = steps.iter().map(|(labels, step)| {
            let (text, location) = (label("text", &step.text), label("at", &step.location));
            (format!("{labels},{text},{location}"), 1)
        });
        page.family("step_info", "A step's source text, and where it is written.", texts);
        page.each(&steps, "records_in_total", "Records taken.", |step| Some(step.records_in));
        page.each(&steps, "records_out_total", "Records yielded.", |step| Some(step.records_out));
        page.each(&steps, "records_late_total", "Late records.", |step| Some(step.late));
        page.each(&steps, "records_bad_total", "Bad records.", |step| Some(step.bad));
        page.each(&steps, "records_dropped_total", "Late and bad records dropped.", |step| {
            Some(step.dropped)
        });
        page.each(&steps, "blocked_seconds_total", "Time spent waiting for a step.", |step| {
            Some(step.blocked.as_secs_f64())
        });
        page.each(&steps, "watermark_seconds", "How far event time has come.", |step| {
            Some(step.event_time.as_ref()?.watermark? as f64 / 1000.0)
        });
        page.each(&steps, "watermark_behind_seconds", "Lead over the slowest input.", |step| {
            Some(step.event_time.as_ref()?.behind?.as_secs_f64())
        });
        page.each(&steps, "state_entries", "Entries of a step in the last checkpoint.", |step| {
            Some(step.state?.entries)
        });
        page.each(&steps, "state_size_bytes", "Size of a step in the last checkpoint.", |step| {
            Some(step.state?.bytes)
        });
        let parts = steps.iter().flat_map(|(labels, step)| {
            let parts = step.records_by_worker.iter().enumerate();
            parts.map(move |(worker, count)| {
                (format!("{labels},{}", label("worker", worker)), count)
            })
        });
        page.family("worker_records_total", "A worker's part of a step's records.", parts);
    }

    fn write_inputs(&self, page: &mut Page) {
        use InputState::{Connecting, Ended, Idle, Reading};
        // Two inputs may have one name, so each has its number too.
        let inputs = self.inputs.iter().enumerate().map(|(index, input)| {
            let name = label("name", &input.name);
            ([label("input", index), label("step", input.step), name].join(","), input)
        });
        let inputs: Vec<_> = inputs.collect();
        let states = inputs.iter().flat_map(|(labels, input)| {
            [Connecting, Reading, Idle, Ended].map(|state| {
                (
                    format!("{labels},{}", label("state", state.word())),
                    u8::from(state == input.state),
                )
            })
        });
        page.family("input_state", "1 for the state that an input is in.", states);
        page.each(&inputs, "input_records_total", "Records read in this run.", |input| {
            Some(input.records - input.earlier_records)
        });
        page.each(&inputs, "input_read_bytes_total", "Bytes read.", |input| input.bytes);
        page.each(&inputs, "input_size_bytes", "Length of a file.", |input| input.size);
        page.each(&inputs, "input_clients", "Clients connected.", |input| input.clients);
        page.each(&inputs, "input_open_splits", "Splits not ended.", |input| input.open_splits);
        page.event_times("input", &inputs);

        // A client's name is new with each connection, so each would leave a series behind.
        let lasting = inputs.iter().filter(|(_, input)| input.clients.is_none());
        // Names may be the same once their queries are gone. The slowest is then kept.
        let splits = BTreeMap::from_iter(lasting.flat_map(|(labels, input)| {
            let splits = input.splits.iter().rev();
            splits.map(move |split| (format!("{labels},{}", label("split", &split.name)), split))
        }));
        page.event_times("split", &Vec::from_iter(splits));
    }

    fn write_workers(&self, page: &mut Page) {
        let times = self.workers.iter().enumerate().flat_map(|(index, worker)| {
            let times = [worker.waiting, worker.computing, worker.blocked];
            ["waiting", "computing", "blocked"].into_iter().zip(times).map(
                move |(activity, time)| {
                    (
                        [label("worker", index), label("activity", activity)].join(","),
                        time.as_secs_f64(),
                    )
                },
            )
        });
        page.family("worker_seconds_total", "How a worker has spent its time.", times);
    }
}

struct Page(String);

impl Page {
    /// Writes a metric's samples, each with its labels; or nothing, if it has none.
    fn family<V: Display>(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (String, V)>,
    ) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        for (position, (labels, value)) in samples.into_iter().enumerate() {
            if position == 0 {
                _ = writeln!(
                    self.0,
                    "# HELP dataflow_{name} {help}\n# TYPE dataflow_{name} {kind}"
                );
            }
            _ = match labels.as_str() {
                "" => writeln!(self.0, "dataflow_{name} {value}"),
                _ => writeln!(self.0, "dataflow_{name}{{{labels}}} {value}"),
            };
        }
    }

    fn event_times(&mut self, kind: &str, inputs: &[(String, &InputMetrics)]) {
        self.each(inputs, &format!("{kind}_watermark_seconds"), "Its watermark.", |input| {
            Some(input.event_time?.watermark? as f64 / 1000.0)
        });
        self.each(
            inputs,
            &format!("{kind}_lag_seconds"),
            "How far it trails the others.",
            |input| Some(input.event_time?.lag?.as_secs_f64()),
        );
    }

    /// Writes a metric with a sample for each of the labelled `items` that has a value.
    fn each<T, V: Display>(
        &mut self,
        items: &[(String, &T)],
        name: &str,
        help: &str,
        value: impl Fn(&T) -> Option<V>,
    ) {
        let samples =
            items.iter().filter_map(|(labels, item)| Some((labels.clone(), value(item)?)));
        self.family(name, help, samples);
    }
}

fn label(name: &str, value: impl Display) -> String {
    let value = value.to_string().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("{name}=\"{value}\"")
}
