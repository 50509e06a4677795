//! Compiles the jobs that a command names.

use annotate_snippets::Level;
use dataflow_compiler::{Context, FEATURES, Flow, compile, compile_flows};

use crate::arguments::Command;
use crate::find::{self, Call};
use crate::findings::{Findings, Output, in_parallel};
use crate::graph;
use crate::source::Source;
use crate::targets::{self, Target};

pub fn all(command: &Command) -> Findings {
    let Some(jobs) = command.jobs() else { return Findings::default() };
    match &jobs.expression {
        Some(body) => in_parallel(&[body], |body| of_expression(command, body)),
        None => in_parallel(&targets::list(&jobs.paths), |target| {
            let mut findings = Findings::default();
            if let Err(cause) = target.clone().and_then(|file| findings.add_file(command, &file)) {
                findings.fail(&cause);
            }
            findings
        }),
    }
}

fn of_expression(command: &Command, body: &str) -> Findings {
    let (mut findings, source) = (Findings::default(), Source::new("<expression>".into(), body));
    findings.add_job(command, &source, &Call::of_body(&source.text), &[]);
    findings
}

fn context() -> Context {
    Context {
        features: FEATURES.to_vec(),
        line_of: |span| span.start().line as u32,
        ..Context::default()
    }
}

impl Findings {
    fn add_file(&mut self, command: &Command, target: &Target) -> Result<(), String> {
        let source = Source::read(&target.path)?;
        self.files += 1;
        let Some(mut calls) = self.calls_in(&source) else { return Ok(()) };
        calls.retain(|call| !call.is_expand || matches!(command, Command::Check { .. }));
        let functions = calls.iter().filter(|_| matches!(command, Command::Graph { .. }));
        let functions = functions.filter_map(|call| call.function.clone());
        let flows =
            Vec::from_iter(functions.flat_map(|it| compile_flows(it, &context())).flatten());
        if let Some(line) = target.line {
            calls = vec![calls.swap_remove(find::at_line(&calls, line, &source.name)?)];
        }
        calls.iter().for_each(|call| self.add_job(command, &source, call, &flows));
        Ok(())
    }

    fn add_job(&mut self, command: &Command, source: &Source, call: &Call, flows: &[Flow]) {
        for &at in &call.bare_unions {
            let title = "`∪` is not a Rust token, so rustc rejects it before the macro sees it";
            let help = "write `|`, as `cargo dataflow fmt` does, \
                        or quote the body to keep `∪`: `dataflow!(r#\"a ∪ b -> print\"#)`";
            self.fail_at(source, at..at + '∪'.len_utf8(), title, Some(help));
        }
        if call.is_template {
            let title = "skipped a job that another macro completes";
            let help = Some("`cargo check` checks it where that macro is used");
            self.messages += &source.message(Level::WARNING, title, call.range.clone(), help);
            return;
        }
        self.jobs += 1;
        let context = context();
        let flow = match call.function.clone().map(|it| compile_flows(it, &context)).transpose() {
            Ok(flows) => flows.into_iter().flatten().next(),
            Err(error) => {
                return self.fail_at(source, call.range.clone(), &error.to_string(), None);
            }
        };
        let is_expand = matches!(command, Command::Expand { .. });
        let printed = flow.as_ref().filter(|_| is_expand).map(|flow| flow.print(&context));
        let job = match flow.map_or_else(|| compile(call.body.clone(), &context), |flow| flow.job) {
            Ok(job) => job,
            Err(failure) => {
                for mistake in failure.diagnostics {
                    let range = call.locate(mistake.place);
                    self.fail_at(source, range, &mistake.message, mistake.help.as_deref());
                }
                return;
            }
        };
        let text = match command {
            Command::Check { .. } | Command::Fmt(_) | Command::State(_) => return,
            Command::Graph { format, .. } => Ok(graph::draw(&job, flows, &source.name, *format)),
            Command::Expand { .. } => printed.unwrap_or_else(|| job.print(&context)),
        };
        let location = format!("{}:{}", source.name, call.lines.start());
        match text {
            Ok(text) => self.outputs.push(Output { location, text }),
            Err(error) => self.fail_at(source, call.range.clone(), &error.to_string(), None),
        }
    }
}
