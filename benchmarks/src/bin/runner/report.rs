//! The results as Markdown tables.

use crate::compare::{Comparison, Timing};
use crate::engine::{ENGINES, OURS, Role};
use crate::probes::Finding;

const ABSENT: &str = "–";

pub fn comparisons(comparisons: &[Comparison]) -> String {
    times(comparisons) + &ratios(comparisons)
}

pub fn findings(findings: &[(&str, Finding)]) -> String {
    let rows = findings.iter().map(|(probe, Finding { measure, value })| {
        vec![format!("`{probe}`"), measure.clone(), value.clone()]
    });
    table(&["Probe", "Measure", "Result"], rows.collect())
}

fn times(comparisons: &[Comparison]) -> String {
    let millis = |comparison: &Comparison, engine: &str| {
        comparison.timings.iter().find(|it| it.engine.name == engine).map(|it| it.millis)
    };
    let mut engines = Vec::from_iter(ENGINES.iter().map(|engine| engine.name));
    engines.retain(|engine| comparisons.iter().any(|it| millis(it, engine).is_some()));
    let rows = comparisons.iter().map(|comparison| {
        let cells = engines.iter().map(|engine| match millis(comparison, engine) {
            Some(millis) if millis < 10.0 => format!("{millis:.1}"),
            Some(millis) => format!("{millis:.0}"),
            None => ABSENT.into(),
        });
        [format!("`{}`", comparison.workload)].into_iter().chain(cells).collect()
    });
    table(&[&["Milliseconds"], engines.as_slice()].concat(), rows.collect())
}

fn ratios(comparisons: &[Comparison]) -> String {
    let mut rows = Vec::new();
    for comparison in comparisons {
        let with_role = |role| comparison.timings.iter().filter(move |it| it.engine.role == role);
        let one_worker = comparison.timings.iter().find(|it| it.engine.name == OURS.name);
        for ours in with_role(Role::Ours) {
            let fastest = |role| {
                let alike = with_role(role).filter(|it| it.engine.workers == ours.engine.workers);
                alike.min_by(|a, b| a.millis.total_cmp(&b.millis))
            };
            let scaling = |one: &Timing| format!("{:.2}×", one.millis / ours.millis);
            let speed_up =
                |peer: &Timing| format!("{:.2}× ({})", peer.millis / ours.millis, peer.engine.name);
            let relative_time = |hand: &Timing| format!("{:.2}×", ours.millis / hand.millis);
            rows.push(vec![
                format!("`{}`", comparison.workload),
                ours.engine.name.into(),
                fastest(Role::Ordinary).map_or(ABSENT.into(), speed_up),
                fastest(Role::HandWritten).map_or(ABSENT.into(), relative_time),
                one_worker.filter(|_| ours.engine.workers > 1).map_or(ABSENT.into(), scaling),
            ]);
        }
    }
    let speed_ups = ["Speed-up over the best ordinary peer", "Speed-up over one worker"];
    table(&["Workload", "Form", speed_ups[0], "Time ÷ by-hand's", speed_ups[1]], rows)
}

/// Empty when there are no rows.
fn table(header: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let body: String = rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
    format!("\n| {} |\n|{}\n{body}", header.join(" | "), "---|".repeat(header.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_use_the_best_ordinary_peer_and_the_hand_written_loop_on_as_many_workers() {
        let times = [
            ("ours", 2.0),
            ("by-hand", 4.0),
            ("timely-tuned", 3.0),
            ("dfir", 6.0),
            ("timely", 8.0),
            ("ours-2", 1.0),
            ("timely-2", 5.0),
        ];
        let timings = times.map(|(name, millis)| Timing {
            engine: ENGINES.iter().find(|engine| engine.name == name).unwrap(),
            millis,
        });
        let table = ratios(&[Comparison { workload: "grep", timings: timings.into() }]);
        assert!(table.contains("| ours | 3.00× (dfir) | 0.50× | – |\n"), "{table}");
        assert!(table.contains("| ours-2 | 5.00× (timely-2) | – | 2.00× |\n"), "{table}");
    }
}
