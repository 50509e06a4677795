//! The speed-ups as a bar chart. It has no background, and its colours suit light and dark pages.

use peers::statistics::geometric_mean;

use crate::parts::{over_best_peer, speed_up};
use crate::results::{Results, Row};

const INK: &str = "#7d8590";
const OURS: &str = "#3d8bdc";
const PLAIN: &str = "#8fbbe8";
const TUNED: &str = "#d9904a";
const LEGEND: [(&str, &str); 3] =
    [(OURS, "dataflow!"), (PLAIN, "with plain closures"), (TUNED, "hand-tuned timely")];
const PANEL_WIDTH: usize = 400;
const LABEL_WIDTH: usize = 150;
const LINE_HEIGHT: usize = 22;
const BAR_HEIGHT: usize = 14;
const LONGEST_BAR: f64 = 195.0;
/// The speed-up of the longest bar. One beyond it is cut off, and ends in a point.
const AXIS_END: f64 = 4.0;

struct Panel<'r> {
    title: &'static str,
    /// Each workload, with the colour and the speed-up of each of its bars.
    groups: Vec<(&'r str, Vec<(&'static str, f64)>)>,
}

pub fn render(results: &Results) -> String {
    let panel = |title, part, bars: fn(&Row) -> Vec<(&'static str, f64)>| {
        let groups = results.rows(part).iter().map(|row| (row.name.as_str(), bars(row)));
        Panel { title, groups: groups.collect() }
    };
    let on_records = |row: &Row| Vec::from_iter(over_best_peer(row).map(|ratio| (OURS, ratio)));
    let mut records = panel("Real records, one core", "records", on_records);
    let nexmark = geometric_mean(results.rows("nexmark-files").iter().map(over_best_peer));
    records.groups.extend(nexmark.map(|mean| ("Nexmark q0 to q22", vec![(OURS, mean)])));

    let mut chart = Chart::default();
    chart.heading("Times as fast as the best of DuckDB, Polars and ClickHouse");
    chart.pair([records, panel("Real records, two cores", "records-two-cores", on_records)]);
    chart.heading("Times as fast as the best of ordinary timely, DFIR, futures and Renoir");
    chart.legend();
    chart.pair([
        panel("One core", "one-core", beside_rust),
        panel("Two workers", "two-workers", beside_rust),
    ]);
    chart.pair([
        panel("Other shapes, one core", "shapes", beside_rust),
        panel("Nexmark in memory, one core", "nexmark", beside_rust),
    ]);
    let (width, Chart { body, height }) = (2 * PANEL_WIDTH, chart);
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         viewBox='0 0 {width} {height}' font-family='sans-serif' font-size='13' fill='{INK}'>\n\
         <title>How many times as fast as the best peer</title>\n{body}</svg>\n"
    )
}

fn beside_rust(row: &Row) -> Vec<(&'static str, f64)> {
    let bar = |(colour, engine)| Some((colour, speed_up(row)? * row.ratio("ours", engine)?));
    let engines = [(OURS, "ours"), (PLAIN, "ours-plain"), (TUNED, "timely-tuned")];
    engines.into_iter().filter_map(bar).collect()
}

#[derive(Default)]
struct Chart {
    body: String,
    height: usize,
}

impl Chart {
    fn heading(&mut self, text: &str) {
        let y = self.height + 20;
        self.body += &format!(
            "<text x='{PANEL_WIDTH}' y='{y}' text-anchor='middle' font-size='16'>{text}</text>\n"
        );
        self.height += LINE_HEIGHT + 12;
    }

    fn legend(&mut self) {
        for (index, (colour, name)) in LEGEND.into_iter().enumerate() {
            let (x, y) = (LABEL_WIDTH + 170 * index, self.height);
            self.body += &format!(
                "<g transform='translate({x} {y})'><path d='M0 0h12v12H0z' fill='{colour}'/>\
                 <text x='18' y='11'>{name}</text></g>\n"
            );
        }
        self.height += LINE_HEIGHT + 4;
    }

    fn pair(&mut self, panels: [Panel<'_>; 2]) {
        let top = self.height;
        for (index, panel) in panels.iter().enumerate().filter(|(_, it)| !it.groups.is_empty()) {
            let (left, (shapes, height)) = (index * PANEL_WIDTH + LABEL_WIDTH, panel.render());
            self.body += &format!("<g transform='translate({left} {top})'>\n{shapes}</g>\n");
            self.height = self.height.max(top + height + 2 * LINE_HEIGHT);
        }
    }
}

impl Panel<'_> {
    /// Its shapes and its height. The origin is above the start of the bars.
    fn render(&self) -> (String, usize) {
        let length = |ratio: f64| ratio.min(AXIS_END) / AXIS_END * LONGEST_BAR;
        let mut shapes = format!("<text y='14' font-weight='bold'>{}</text>\n", self.title);
        let mut top = LINE_HEIGHT + 4;
        for (name, bars) in &self.groups {
            shapes += &format!("<text x='-8' y='{}' text-anchor='end'>{name}</text>\n", top + 12);
            for &(colour, ratio) in bars {
                let (end, point) = (length(ratio), if ratio > AXIS_END { 7.0 } else { 0.0 });
                // The figure keeps clear of the lines.
                let (x, y) = (end.max(length(2.0)) + point + 6.0, top + 12);
                shapes += &format!(
                    "<path d='M0 {top}h{end:.1}l{point} 7l-{point} 7H0z' fill='{colour}'/>\
                     <text x='{x:.1}' y='{y}'>{ratio:.2}×</text>\n"
                );
                top += BAR_HEIGHT + 1;
            }
            top += LINE_HEIGHT - BAR_HEIGHT - 1;
        }
        for (ratio, label) in [(1.0, "peer"), (2.0, "2×")] {
            let (x, y) = (length(ratio), top + 12);
            shapes += &format!(
                "<path d='M{x} {LINE_HEIGHT}V{top}' stroke='{INK}' stroke-opacity='.4'/>\
                 <text x='{x}' y='{y}' text-anchor='middle' font-size='11'>{label}</text>\n"
            );
        }
        (shapes, top)
    }
}
