//! Each field gets the cell that bears its name, also where it is handed over by position.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};

use crate::csv::read;

#[derive(Debug, Deserialize, PartialEq)]
#[serde(untagged)]
enum Code {
    Text(String),
    Flag(bool),
}

macro_rules! item {
    ($name:ident $(, $alias:literal)?) => {
        #[derive(Debug, Deserialize, PartialEq)]
        struct $name {
            $(#[serde(alias = $alias)])?
            id: u8,
            #[serde(skip)]
            unread: u8,
            #[serde(rename = "title")]
            name: String,
            price: Option<f64>,
            #[serde(default)]
            count: i64,
            code: Option<Code>,
        }
    };
}

item!(Item);
// An alias that is in no header has it read by name.
item!(NamedItem, "absent");

#[test]
fn any_order_of_columns_gives_the_records_and_errors_of_reading_by_name() {
    let mut records = 0;
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut columns = vec![
            ("id", &["1", "2", "007", " 3", "255", "256", ""][..]),
            ("title", &["a", "", "4", "\"b, \"\"c\"\"\"", "\"d\ne\""]),
            ("price", &["1", "2.5", "", " ", "1e3", "x"]),
            ("count", &["5", "-6", "12345678901234567", "8.0", ""]),
            ("code", &["9", "x", "true", "", "0.5"]),
            ("other", &["10", "y", ""]),
        ];
        columns.truncate(random.usize(4..=6));
        random.shuffle(&mut columns);
        let mut contents = Vec::from_iter(columns.iter().map(|it| it.0)).join(",") + "\n";
        for _ in 0..30 {
            let width = if random.u8(..8) == 0 { random.usize(2..8) } else { columns.len() };
            let cells = columns.iter().cycle().take(width).map(|it| *random.choice(it.1).unwrap());
            contents += &(Vec::from_iter(cells).join(",") + "\n");
        }
        let shown = |outcome: &dyn fmt::Debug| format!("{outcome:?}").replace("Named", "");
        let (items, bad) = read::<Item>(&contents).unwrap();
        let (named, named_bad) = read::<NamedItem>(&contents).unwrap();
        assert_eq!(shown(&items), shown(&named), "{contents}");
        let causes = |bad: Vec<dataflow::BadRecord>| {
            Vec::from_iter(bad.into_iter().map(|bad| (bad.line, bad.cause)))
        };
        assert_eq!(causes(bad), causes(named_bad), "{contents}");
        records += items.len();
    }
    assert!(records > 500, "only {records} rows were records");
}

#[test]
#[allow(unreachable_patterns)]
fn an_alias_that_is_the_name_of_another_field_shifts_no_cell() {
    #[derive(Debug, Deserialize, PartialEq)]
    struct Sides {
        left: u8,
        #[serde(alias = "left")]
        right: u8,
    }
    let sides = read::<Sides>("left,right,other\n1,2,0\n3,4,0\n").unwrap();
    assert_eq!(sides, (vec![Sides { left: 1, right: 2 }, Sides { left: 3, right: 4 }], vec![]));
}

#[test]
fn a_struct_with_a_visitor_of_its_own_is_always_given_names() {
    #[derive(Debug, PartialEq)]
    struct HasNames(bool);

    impl<'de> Deserialize<'de> for HasNames {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            deserializer.deserialize_struct("HasNames", &["a", "b"], Self(false))
        }
    }

    impl<'de> Visitor<'de> for HasNames {
        type Value = Self;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a row")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut cells: A) -> Result<Self, A::Error> {
            while cells.next_entry::<String, u8>()?.is_some() {}
            Ok(Self(true))
        }

        fn visit_seq<A: SeqAccess<'de>>(self, _: A) -> Result<Self, A::Error> {
            Ok(self)
        }
    }

    let rows = read::<HasNames>("a,b\n1,2\n3,4\n").unwrap();
    assert_eq!(rows, (vec![HasNames(true), HasNames(true)], vec![]));
}
