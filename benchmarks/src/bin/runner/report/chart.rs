//! The speed-ups as a bar chart. It has no background, and its colours suit light and dark pages.

use crate::parts::{PARTS, speed_up};
use crate::results::Results;

const INK: &str = "#7d8590";
const BAR: &str = "#3d8bdc";
const PANEL_WIDTH: usize = 400;
const LABEL_WIDTH: usize = 150;
const LINE_HEIGHT: usize = 22;
const LONGEST_BAR: f64 = 195.0;
/// The speed-up of the longest bar. One beyond it is cut off, and ends in a point.
const AXIS_END: f64 = 4.0;

struct Panel<'r> {
    title: &'static str,
    bars: Vec<(&'r str, f64)>,
}

pub fn render(results: &Results) -> String {
    let panels = PARTS.iter().filter_map(|part| {
        let rows = results.rows(part.name).iter();
        let bars = Vec::from_iter(rows.filter_map(|row| Some((row.name.as_str(), speed_up(row)?))));
        Some(Panel { title: part.chart_title?, bars }).filter(|panel| !panel.bars.is_empty())
    });
    let (mut body, mut top) = (String::new(), 2 * LINE_HEIGHT);
    for pair in Vec::from_iter(panels).chunks(2) {
        for (index, panel) in pair.iter().enumerate() {
            let (left, shapes) = (index * PANEL_WIDTH + LABEL_WIDTH, panel.render());
            body += &format!("<g transform='translate({left} {top})'>\n{shapes}</g>\n");
        }
        top += LINE_HEIGHT * (3 + pair.iter().map(|panel| panel.bars.len()).max().unwrap_or(0));
    }
    let (width, title) = (2 * PANEL_WIDTH, "How many times as fast as the fastest ordinary peer");
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{top}' \
         viewBox='0 0 {width} {top}' font-family='sans-serif' font-size='13' fill='{INK}'>\n\
         <title>{title}</title>\n\
         <text x='{PANEL_WIDTH}' y='20' text-anchor='middle' font-size='16'>{title}</text>\n\
         {body}</svg>\n"
    )
}

impl Panel<'_> {
    /// The origin is above the start of the bars.
    fn render(&self) -> String {
        let length = |ratio: f64| ratio.min(AXIS_END) / AXIS_END * LONGEST_BAR;
        let bottom = LINE_HEIGHT * (1 + self.bars.len());
        let mut shapes = format!("<text y='14' font-weight='bold'>{}</text>\n", self.title);
        for (ratio, label) in [(1.0, "peer"), (2.0, "2×")] {
            let (x, y) = (length(ratio), bottom + 14);
            shapes += &format!(
                "<path d='M{x} {LINE_HEIGHT}V{bottom}' stroke='{INK}' stroke-opacity='.4'/>\
                 <text x='{x}' y='{y}' text-anchor='middle' font-size='11'>{label}</text>\n"
            );
        }
        for (index, &(name, ratio)) in self.bars.iter().enumerate() {
            let (top, end) = (LINE_HEIGHT * (1 + index) + 4, length(ratio));
            let point = if ratio > AXIS_END { 7.0 } else { 0.0 };
            // The figure keeps clear of the lines.
            let (x, y) = (end.max(length(2.0)) + point + 6.0, top + 12);
            shapes += &format!(
                "<text x='-8' y='{y}' text-anchor='end'>{name}</text>\
                 <path d='M0 {top}h{end:.1}l{point} 7l-{point} 7H0z' fill='{BAR}'/>\
                 <text x='{x:.1}' y='{y}'>{ratio:.2}×</text>\n"
            );
        }
        shapes
    }
}
