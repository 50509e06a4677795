//! The command line.

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, ValueEnum};

/// Formats, checks, expands and draws dataflow! jobs without building them.
#[derive(Parser)]
#[command(version, bin_name = "cargo dataflow", after_help = EXAMPLES)]
pub enum Command {
    /// Prints the Rust that each job expands to
    Expand {
        #[command(flatten)]
        jobs: Jobs,
    },
    /// Prints each job's graph
    Graph {
        #[command(flatten)]
        jobs: Jobs,
        /// How to write the graph
        #[arg(long, short, value_enum, default_value_t = Format::Text)]
        format: Format,
    },
    /// Reports the mistakes in each job, except those of type
    Check {
        #[command(flatten)]
        jobs: Jobs,
    },
    /// Formats each job. The path `-` formats standard input to standard output
    Fmt(Fmt),
    /// Lists what a job's last checkpoint holds, prints a step's entries, or drops its state
    State(State),
}

#[derive(Args)]
pub struct State {
    /// The job's folder or `s3://` URL
    pub place: std::path::PathBuf,
    /// Prints the entries of the step with this name, as JSON lines
    #[arg(long, value_name = "NAME", conflicts_with = "drop")]
    pub entries: Option<String>,
    /// Saves a checkpoint without the step, input or output with this name. Stop the job first
    #[arg(long, value_name = "NAME")]
    pub drop: Vec<String>,
}

#[derive(Args)]
pub struct Fmt {
    #[command(flatten)]
    pub jobs: Jobs,
    /// Writes nothing, shows what would change, and fails if anything would
    #[arg(long)]
    pub check: bool,
    /// With `-`: formats the rest of the file too, so that an editor needs only this command
    #[arg(long)]
    pub rustfmt: bool,
}

impl Fmt {
    pub fn reads_stdin(&self) -> bool {
        self.jobs.paths.iter().any(|path| path.as_os_str() == "-")
    }
}

const EXAMPLES: &str = r#"Examples:
  cargo dataflow check
  cargo dataflow fmt --check
  cargo dataflow state checkpoints --entries totals
  cargo dataflow graph --format dot src/main.rs:12 | dot -Tsvg > job.svg
  cargo dataflow expand -e 'socket("h", 1) ∪ socket("h", 2) -> print'"#;

#[derive(Args)]
pub struct Jobs {
    /// Rust files, folders, or FILE:LINE for one job [default: the current package]
    #[arg(value_name = "PATH")]
    pub paths: Vec<std::path::PathBuf>,
    /// The body of a job, in place of files
    #[arg(long, short, value_name = "BODY", conflicts_with = "paths")]
    pub expression: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// A plan for the terminal
    Text,
    /// A Mermaid flowchart
    Mermaid,
    /// Graphviz's DOT language
    Dot,
    /// One line of JSON for each job
    Json,
}

impl Command {
    /// `None` for a command that reads no source code.
    pub fn jobs(&self) -> Option<&Jobs> {
        match self {
            Self::Expand { jobs } | Self::Graph { jobs, .. } | Self::Check { jobs } => Some(jobs),
            Self::Fmt(options) => Some(&options.jobs),
            Self::State(_) => None,
        }
    }
}

pub fn parse() -> Command {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    // Cargo passes a subcommand its own name.
    if arguments.get(1).is_some_and(|first| first == "dataflow") {
        arguments.remove(1);
    }
    let command = Command::parse_from(arguments);
    let conflict = match &command {
        Command::Fmt(fmt) if fmt.reads_stdin() && fmt.jobs.paths.len() > 1 => {
            "`-` cannot be used with other paths"
        }
        Command::Fmt(fmt) if fmt.rustfmt && !fmt.reads_stdin() => {
            "`--rustfmt` needs the path `-`; for files, run `cargo fmt` first"
        }
        _ => return command,
    };
    Command::command().error(ErrorKind::ArgumentConflict, conflict).exit()
}
