//! How jobs scale over workers and processes. It measures copies of itself, on loopback.

mod cluster;
mod data;
mod jobs;
mod latency;
mod peer;
mod proxy;
mod throughput;

use anyhow::Result;
use peers::figures::Request;

fn main() -> Result<()> {
    let args = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["timely", job] => return peer::run(job),
        ["ours", "echo", input, output] => return jobs::echo(input, output),
        ["ours", job, workers] => return jobs::run(job, workers.parse()?),
        _ => {}
    }
    let request = Request::from_command_line()?;
    for job in data::JOBS.into_iter().filter(|job| request.wants(job)) {
        throughput::speed_ups(job, &request)?;
    }
    if request.wants("costs") {
        throughput::costs(&request)?;
    }
    if request.wants("quiet") {
        latency::measure(&request)?;
    }
    Ok(())
}
