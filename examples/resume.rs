//! A job that crashes halfway, resumes from its checkpoint, and writes every total exactly once.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io, thread};

use dataflow::dataflow;

fn main() -> dataflow::Result<()> {
    if let [_, folder, attempt] = &env::args().collect::<Vec<_>>()[..] {
        return total_by_second(Path::new(folder), attempt == "first");
    }
    let folder = tempfile::tempdir()?;
    for attempt in ["first", "second"] {
        let status = Command::new(env::current_exe()?).arg(folder.path()).arg(attempt).status()?;
        let totals = fs::read_to_string(folder.path().join("totals.txt"))?;
        println!("After the {attempt} run ({status}):\n{totals}");
        if attempt == "second" && !status.success() {
            return Err(io::Error::other("the job did not recover").into());
        }
    }
    Ok(())
}

fn total_by_second(folder: &Path, crashes: bool) -> dataflow::Result<()> {
    dataflow! {
        #![checkpoint(folder.join("checkpoints"), every = 50ms)]
        iter((0..6_000i64).step_by(10))
            -> inspect(|&time| {
                thread::sleep(Duration::from_millis(1));
                if crashes && time == 3_500 {
                    std::process::exit(1);
                }
            })
            -> timestamps(|time| *time)
            -> window(tumbling(1s), late = drop)
            -> count
            -> map(|(window, count)| format!("{window}: {count} events"))
            -> write(folder.join("totals.txt"))
    }
    .run()
}
