//! TLS, rights, and credentials.

use dataflow::dataflow;

use crate::server::{PASSWORD, Server};

/// Notes whether its own connection is encrypted.
fn write(url: &str) -> dataflow::Result<()> {
    let statement = "insert into t select $1, ssl from pg_stat_ssl where pid = pg_backend_pid()";
    dataflow! { elements("a") -> postgres(url, statement, |text| text) }.run()
}

fn failure(url: &str) -> String {
    let error = write(url).unwrap_err();
    format!("{error} {:?}", std::error::Error::source(&error))
}

#[test]
fn tls_is_verified_when_it_is_required() {
    let server = Server::start("create table t (a text, ssl bool, at serial)");
    let url = server.url();
    assert!(failure(&format!("{url}?sslmode=require")).contains("does not support TLS"));
    let certify = |options: &str| {
        let line = format!("req -x509 -newkey rsa:2048 -nodes -days 1 {options}");
        server.run_at("openssl".as_ref(), &Vec::from_iter(line.split(' ')));
    };
    certify("-subj /CN=root -keyout root.key -out root.crt");
    certify("-subj /CN=other -keyout other.key -out other.crt");
    certify(
        "-subj /CN=db -keyout data/server.key -out data/server.crt -CA root.crt -CAkey root.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    );
    server.configure("ssl = on");
    server.restart("fast");
    let trusting =
        |file| format!("{url}?sslmode=verify-full&sslrootcert={}", server.path(file).display());
    for url in [
        url.clone(),
        trusting("root.crt"),
        trusting("data/server.crt"),
        format!("{url}?sslmode=disable"),
    ] {
        write(&url).unwrap();
    }
    assert_eq!(server.query("select ssl from t order by at"), "t\nt\nt\nf");
    let misnamed = trusting("root.crt").replace("@127.0.0.1", "@localhost") + "&hostaddr=127.0.0.1";
    for url in [format!("{url}?sslmode=require"), trusting("other.crt"), misnamed] {
        assert!(failure(&url).contains("`sslrootcert=FILE` names"), "{}", failure(&url));
    }
}

#[test]
fn a_role_that_may_create_no_table_can_be_given_one() {
    let server = Server::start(&format!(
        "create table t (a text, ssl bool); revoke create on schema public from public; \
         create role writer login password '{PASSWORD}'; grant insert on t to writer"
    ));
    let url = format!(
        "host=127.0.0.1 port={} dbname=postgres user=writer password={PASSWORD}",
        server.port
    );
    assert!(failure(&url).contains("cannot make the table `dataflow_commits"), "{}", failure(&url));
    server.query(
        "create table dataflow_commits (id text primary key); \
         grant select, insert, delete on dataflow_commits to writer",
    );
    write(&url).unwrap();
    assert_eq!(server.query("select a from t"), "a");
}

#[test]
fn a_unix_socket_will_do() {
    let server = Server::start("create table t (a text, ssl bool)");
    let (folder, port) = (server.path("").display().to_string(), server.port);
    server.configure(&format!("unix_socket_directories = '{folder}'"));
    server.restart("fast");
    write(&format!("host={folder} port={port} dbname=postgres user=app password={PASSWORD}"))
        .unwrap();
    assert_eq!(server.query("select * from t"), "a|f");
}

#[test]
fn credentials_never_show() {
    let server = Server::start("select");
    for (password, expected) in [
        ("hunter2", "password authentication failed"),
        ("hunter@hunter", "cannot read the connection string"),
        ("hunter%ff", "password authentication failed"),
    ] {
        let said = failure(&server.url().replace(PASSWORD, password));
        assert!(said.contains(expected) && !said.contains("hunter"), "{said}");
    }
    let job = dataflow! {
        elements(1) -> postgres("host=127.0.0.1 password='hunter 2' hunter=1", "select $1", |n| n);
        elements(1)
            -> postgres("postgres://app:hunter2@127.0.0.1/db?x=1&password=hunter", "", |n| n);
    };
    let graph = job.graph();
    let shown =
        [graph.to_json(), graph.to_dot(), graph.to_mermaid(), job.run().unwrap_err().to_string()];
    assert!(
        shown.iter().all(|text| text.contains("postgres") && !text.contains("hunter")),
        "{shown:?}"
    );
}
