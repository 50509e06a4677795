//! The time and the CPU time of a job, on more and more workers.

use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Result, ensure};
use peers::figures::{self, Request};
use peers::statistics::median;

use crate::cluster::{Outcome, Processes};
use crate::data::{self, JOBS};
use crate::proxy::Proxy;

type Form<'a> = (&'a str, &'a dyn Fn() -> Result<Processes>, fn(&Outcome) -> f64);

fn seconds(outcome: &Outcome) -> f64 {
    outcome.seconds
}

fn busiest(outcome: &Outcome) -> f64 {
    outcome.cpu.iter().copied().fold(0.0, f64::max)
}

pub fn speed_ups(job: &str, request: &Request) -> Result<()> {
    data::generate(job, request.scale)?;
    let ours = ["ours", job, "1"];
    let behind = |millis| {
        Processes::cluster(2, &ours, Some(&Proxy::delaying(Duration::from_millis(millis))))
    };
    let forms: [Form<'_>; _] = [
        ("serial", &|| Processes::alone(1, &["ours", job, "0"]), seconds),
        ("workers", &|| Processes::alone(2, &["ours", job, "2"]), seconds),
        ("processes", &|| Processes::cluster(2, &ours, None), seconds),
        ("timely", &|| Processes::cluster(2, &["timely", job], None), seconds),
        ("proxied", &|| behind(0), seconds),
        ("delayed", &|| behind(5), seconds),
        ("busiest-of-8", &|| Processes::cluster(8, &ours, None), busiest),
    ];
    let (mut samples, mut first) = (forms.map(|_| Vec::new()), None);
    for _ in 0..request.runs {
        for ((name, start, figure), samples) in forms.iter().zip(&mut samples) {
            let outcome = start()?.finish()?;
            let expected = *first.get_or_insert(outcome.checksum);
            ensure!(
                outcome.checksum == expected,
                "{name} has {:?}, not {expected:?}",
                outcome.checksum
            );
            samples.push(figure(&outcome) * 1e3);
        }
    }
    for ((name, ..), samples) in forms.iter().zip(samples) {
        figures::print(job, name, median(samples));
    }
    Ok(())
}

/// What the job of three stages costs as more processes share it.
pub fn costs(request: &Request) -> Result<()> {
    let records = data::generate(JOBS[0], request.scale)? as f64;
    for count in [2, 4, 8, 16] {
        let mut samples = [const { Vec::new() }; 4];
        for _ in 0..request.runs {
            let proxy = Proxy::default();
            let outcome =
                Processes::cluster(count, &["ours", JOBS[0], "1"], Some(&proxy))?.finish()?;
            let [bytes, deliveries] =
                [proxy.bytes, proxy.deliveries].map(|it| it.load(Ordering::Relaxed) as f64);
            let all = [
                busiest(&outcome) * 1e3,
                outcome.cpu.iter().sum::<f64>() * 1e3,
                bytes / records,
                deliveries,
            ];
            samples.iter_mut().zip(all).for_each(|(samples, sample)| samples.push(sample));
        }
        for (name, samples) in ["busiest", "all", "bytes", "deliveries"].into_iter().zip(samples) {
            figures::print(&count.to_string(), name, median(samples));
        }
    }
    Ok(())
}
