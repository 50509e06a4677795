//! Writes JSON, so that graphs and metrics need no feature.

use std::time::Duration;

pub(crate) trait ToJson {
    fn json(&self) -> String;
}

pub(crate) fn object(fields: &[(&str, &dyn ToJson)]) -> String {
    let fields = fields.iter().map(|(name, value)| format!("\"{name}\":{}", value.json()));
    format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
}

/// `<` is escaped too, so that the JSON cannot end a `<script>` that holds it.
impl ToJson for &str {
    fn json(&self) -> String {
        let mut json = String::from('"');
        for c in self.chars() {
            match c {
                '"' | '\\' => json.extend(['\\', c]),
                '\n' => json += "\\n",
                _ if c == '<' || c.is_control() => json += &format!("\\u{:04x}", u32::from(c)),
                _ => json.push(c),
            }
        }
        json + "\""
    }
}

impl ToJson for String {
    fn json(&self) -> String {
        self.as_str().json()
    }
}

/// In seconds.
impl ToJson for Duration {
    fn json(&self) -> String {
        format!("{:.6}", self.as_secs_f64())
    }
}

impl<T: ToJson> ToJson for Option<T> {
    fn json(&self) -> String {
        self.as_ref().map_or_else(|| "null".to_owned(), T::json)
    }
}

impl<T: ToJson> ToJson for Vec<T> {
    fn json(&self) -> String {
        format!("[{}]", self.iter().map(T::json).collect::<Vec<_>>().join(","))
    }
}

macro_rules! literals {
    ($($type:ty),*) => {$(
        impl ToJson for $type {
            fn json(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

literals!(bool, i64, u32, u64, usize);
