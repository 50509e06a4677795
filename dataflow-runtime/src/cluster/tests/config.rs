use std::env::VarError;

use super::*;

fn from(hosts: &str, process: &str, secret: &str) -> crate::protocol::Result<Cluster> {
    let variables =
        [("DATAFLOW_HOSTS", hosts), ("DATAFLOW_PROCESS", process), ("DATAFLOW_SECRET", secret)];
    Cluster::from_variables(|name| {
        let found = variables.iter().find(|&&(key, value)| key == name && value != "unset");
        found.map(|(_, value)| value.to_string()).ok_or(VarError::NotPresent)
    })
}

#[test]
fn debug_shows_everything_but_the_secret() {
    assert_eq!(
        format!("{:?}", from("a:1, [::1]:2", "1", SECRET).unwrap()),
        r#"Cluster { hosts: ["a:1", "[::1]:2"], process: 1, connect_within: 60s, .. }"#
    );
}

#[test]
fn each_bad_setting_is_named() {
    for (hosts, process, secret, expected) in [
        ("unset", "0", SECRET, "DATAFLOW_HOSTS is not set"),
        ("a:1", "unset", SECRET, "DATAFLOW_PROCESS is not set"),
        ("a:1", "0", "unset", "DATAFLOW_SECRET is not set"),
        ("a:1", "one", SECRET, "DATAFLOW_PROCESS is \"one\", not a number"),
        ("a:1,b:1", "2", SECRET, "there is no process 2"),
        ("a:1,b", "0", SECRET, "\"b\" is not `host:port`"),
        ("a:0", "0", SECRET, "\"a:0\" is not `host:port`"),
        ("", "0", SECRET, "\"\" is not `host:port`"),
        ("a:1,a:1", "0", SECRET, "lists a:1 twice"),
        ("a:1", "0", "", "at least 16 bytes"),
        ("a:1", "0", "fifteen letters", "at least 16 bytes"),
    ] {
        assert_contains(&from(hosts, process, secret).unwrap_err().to_string(), expected);
    }
    assert_contains(&Cluster::new([""; 0], 0, SECRET).unwrap_err().to_string(), "at least one");
}
