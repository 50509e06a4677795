//! A folder of rotating access logs, to requests, error rates and p95 for each endpoint and minute.
//!
//! `cargo run --example access_logs --features full` reads some logs that it makes up. With
//! `-- "/var/log/nginx/access.log*" some/folder` it watches real ones until Ctrl-C, and keeps its
//! checkpoint and its report in that folder. However it is stopped, the next run goes on from there.
//!
//! The logs are in the combined format, with nginx's `$request_time` at the end of each line.

use std::fs;
use std::path::{Path, PathBuf};

use dataflow::dataflow;
use jiff::Timestamp;

#[derive(Clone)]
struct Request {
    time: i64,
    endpoint: String,
    status: u16,
    seconds: f64,
}

fn run(logs: &Path, folder: &Path, watches: bool) -> dataflow::Result<()> {
    dataflow! {
        #![checkpoint(folder.join("checkpoint"))]
        files(logs, watch = watches, invalid = replace)
            -> try_map(|line| parse(line).ok_or("not a request"), errors = bad)
            -> timestamps(|request| request.time, lag = 10s, idle = 1min, all_idle = wait)
            -> key_by(|request| request.endpoint.clone())
            -> window(tumbling(1min), late = drop)
            -> aggregate(
                count,
                mean(|request| if request.status >= 500 { 100 } else { 0 }),
                quantile(0.95, |request| request.seconds),
            )
            -> map(|(endpoint, window, (requests, errors, p95))| {
                let minute = utc(window.start);
                format!("{minute} {endpoint} requests={requests} errors={errors:.1}% p95={p95:.3}s")
            })
            -> write(folder.join("report.txt"));
        bad -> eprint("skipped")
    }
    .progress()
    .stop_on(tokio::signal::ctrl_c())
    .run()
}

fn main() -> dataflow::Result<()> {
    if let [logs, folder] = &Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from))[..] {
        return run(logs, folder, true);
    }
    let folder = tempfile::tempdir()?;
    for (minute, name) in ["access.log.2", "access.log.1", "access.log"].into_iter().enumerate() {
        let line = |second: usize| {
            let endpoint = ["/", "/search?q=tea", "/checkout"][second % 3];
            let status = if minute == 1 && second % 12 == 2 { 502 } else { 200 };
            format!(
                "192.0.2.7 - - [02/Jan/2025:10:{minute:02}:{second:02} +0100] \"GET {endpoint} HTTP/1.1\" \
                 {status} 512 \"-\" \"curl\" 0.{:02}0\n",
                second + 1
            )
        };
        fs::write(folder.path().join(name), String::from_iter((0..60).map(line)))?;
    }
    run(&folder.path().join("access.log*"), folder.path(), false)?;
    print!("{}", fs::read_to_string(folder.path().join("report.txt"))?);
    Ok(())
}

fn parse(line: &str) -> Option<Request> {
    let (time, rest) = line.split_once('[')?.1.split_once("] \"")?;
    let (request, rest) = rest.split_once("\" ")?;
    Some(Request {
        time: Timestamp::strptime("%d/%b/%Y:%H:%M:%S %z", time).ok()?.as_millisecond(),
        endpoint: request.split([' ', '?']).nth(1)?.to_owned(),
        status: rest.split(' ').next()?.parse().ok()?,
        seconds: rest.rsplit(' ').next()?.parse().ok()?,
    })
}

fn utc(millis: i64) -> String {
    Timestamp::from_millisecond(millis).unwrap_or_default().strftime("%Y-%m-%dT%H:%MZ").to_string()
}
