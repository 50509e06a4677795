//! Sinks that commit beside the job, when something else goes wrong.

use std::fs;

use dataflow::connector::{Context, Result, Sink, Transaction};
use dataflow::dataflow;
use tokio::sync::mpsc;

use crate::support::{assert_fails, eventually};

/// Tells of each commit that has records. If it `hangs`, it then waits for ever.
struct Table {
    commits: std::sync::mpsc::Sender<()>,
    hangs: bool,
}

impl Sink for Table {
    type Writer = Vec<u8>;

    fn open(&mut self, _: &Context<'_>) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn commit(&mut self, _: Transaction, rows: Vec<u8>, cx: &Context<'_>) -> Result<()> {
        if !rows.is_empty() && self.commits.send(()).is_ok() && self.hangs {
            cx.block_on(std::future::pending::<()>())?;
        }
        Ok(())
    }
}

#[test]
fn a_failed_job_gives_up_on_a_commit_that_hangs() {
    let (folder, (sender, receiver)) = (tempfile::tempdir().unwrap(), mpsc::unbounded_channel());
    let (commits, committing) = std::sync::mpsc::channel();
    let job = dataflow! {
        #![checkpoint(folder.path(), every = 10ms)]
        channel(receiver, replay = false) -> parse::<u8> -> write_to(Table { commits, hangs: true })
    }
    .spawn();
    sender.send("1").unwrap();
    committing.recv().unwrap();
    sender.send("x").unwrap();
    eventually(|| job.is_finished().then_some(()));
    assert_fails(job.join(), &["\"x\""]);
}

#[test]
fn an_older_checkpoint_is_no_way_back_for_a_sink_that_commits() {
    let (folder, (commits, committing)) =
        (tempfile::tempdir().unwrap(), std::sync::mpsc::channel());
    let job = |receiver: mpsc::UnboundedReceiver<u8>| {
        let table = Table { commits: commits.clone(), hangs: false };
        dataflow! {
            #![checkpoint(folder.path(), every = 10ms)]
            channel(receiver, replay = false) -> write_to(table)
        }
    };
    let (sender, receiver) = mpsc::unbounded_channel();
    let first = job(receiver).spawn();
    sender.send(1).unwrap();
    committing.recv().unwrap();
    first.stop();
    first.join().unwrap();

    let names = (1..100).map(|number| folder.path().join(format!("checkpoint-{number}")));
    let newest = names.rev().find(|path| path.exists()).unwrap();
    fs::write(&newest, "damaged").unwrap();
    let refused = job(mpsc::unbounded_channel().1).run();
    assert_fails(refused, &[newest.file_name().unwrap().to_str().unwrap(), "would write again"]);
}
