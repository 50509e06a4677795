//! The graph as a Mermaid flowchart.

use super::label::visible;
use super::{Graph, Grouped, Role};

impl Graph {
    /// The graph as a Mermaid flowchart, which GitHub draws from a `mermaid` code block.
    pub fn to_mermaid(&self) -> String {
        let mut chart = String::from("flowchart TD\n");
        // Mermaid would filter a title as HTML. The label of a subgraph can be escaped.
        let name = self.name.as_deref().filter(|name| !name.is_empty());
        if let Some(name) = name {
            chart +=
                &format!("    subgraph job [\"{}\"]\n    direction TB\n", escaped(&visible(name)));
        }
        let mut roles = Vec::new();
        for item in self.grouped() {
            let node = match item {
                Grouped::Node(node) => node,
                Grouped::Start(at, call) => {
                    chart += &format!("    subgraph flow{at} [\"{}\"]\n", escaped(call.name));
                    continue;
                }
                Grouped::End => {
                    chart += "    end\n";
                    continue;
                }
            };
            let label: String = node.label().iter().map(|line| escaped(line) + "<br>").collect();
            let location = format!("{}:{}", escaped(&visible(node.file)), node.line);
            let (open, close) = match node.role {
                Role::Source | Role::Sink => ('(', ')'),
                _ => ('[', ']'),
            };
            let (id, class) = (node.id, node.role.name());
            chart += &format!("    n{id}{open}\"{label}{location}\"{close}:::{class}\n");
            if !roles.contains(&node.role) {
                roles.push(node.role);
            }
        }
        for (from, to, side) in self.edges() {
            let arrow = if to.role == Role::SideOutput { "-.->" } else { "-->" };
            let label = side.map(|side| format!("|{side}|")).unwrap_or_default();
            chart += &format!("    n{from} {arrow}{label} n{}\n", to.id);
        }
        if name.is_some() {
            chart += "    end\n    style job fill:none,stroke:#999\n";
        }
        for at in (0..self.flows.len())
            .filter(|&at| self.nodes.iter().any(|it| self.calls_around(it).contains(&at)))
        {
            chart += &format!("    style flow{at} fill:none,stroke:#999,stroke-dasharray:4\n");
        }
        for role in roles {
            let (class, fill) = (role.name(), role.fill());
            chart += &format!("    classDef {class} fill:{fill},{TEXT_STYLE}\n");
        }
        chart
    }
}

const TEXT_STYLE: &str = "stroke:#555,color:#111,text-align:left,white-space:pre";

/// What Mermaid acts on even when it is written as entities: a line break, maths, an icon, and its
/// own marks for an entity's ends. An invisible character goes before the last one.
const READ_AFTER_DECODING: [(&str, char); 5] =
    [("\\", 'n'), ("$", '$'), (":fa", '-'), ("ﬂ", '°'), ("¶", 'ß')];
const WORD_JOINER: &str = "#8288;";

/// Mermaid looks in a label for HTML, Markdown, maths, icons, links and its own keywords. So a
/// character stays as it is only where it is known to be none of those, and is else an entity.
fn escaped(text: &str) -> String {
    let mut label = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let follows_word = before.ends_with(char::is_alphanumeric);
        if READ_AFTER_DECODING.iter().any(|&(start, last)| before.ends_with(start) && c == last) {
            label += WORD_JOINER;
        }
        match c {
            // HTML would drop these.
            ' ' if before.is_empty() || before.ends_with(' ') => label += "#160;",
            ' ' if !before.ends_with("direction") => label.push(c),
            '_' | '-' if follows_word && after.starts_with(char::is_alphanumeric) => label.push(c),
            '.' if follows_word && !before.ends_with("www") && !after.starts_with(' ') => {
                label.push(c)
            }
            '(' | ')' | ',' | '/' | '|' | '=' | '!' | '?' => label.push(c),
            '"' => label += "#quot;",
            '&' => label += "#amp;",
            '<' => label += "#lt;",
            '>' => label += "#gt;",
            _ if c.is_alphanumeric() => label.push(c),
            _ => label += &format!("#{};", u32::from(c)),
        }
    }
    label
}
