//! One rust-analyzer with one open file, which the tests take turns to type into.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, fs};

use serde_json::{Value, json};

use crate::lsp::Client;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const CURSOR: &str = "$0";

pub struct Editor {
    client: Client,
    uri: String,
    text: String,
    version: u64,
    cursor: Value,
}

pub fn editor() -> MutexGuard<'static, Editor> {
    static EDITOR: LazyLock<Mutex<Editor>> = LazyLock::new(|| Mutex::new(Editor::start()));
    EDITOR.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs every probe, and then fails with what each has found wrong.
pub fn check_all<P>(probes: &[P], check: impl Fn(&mut Editor, &P) -> Result<(), String>) {
    let mut editor = editor();
    let faults: Vec<_> =
        probes.iter().filter_map(|probe| check(&mut editor, probe).err()).collect();
    assert!(faults.is_empty(), "{} of {}:\n\n{}", faults.len(), probes.len(), faults.join("\n\n"));
    println!("{} probes", probes.len());
}

impl Editor {
    fn start() -> Self {
        let toolchain = PathBuf::from(env::var_os("EDITOR_TOOLCHAIN").expect("a toolchain"));
        let (tools, package) = (toolchain.join("bin"), package());
        let mut path = vec![tools.clone()];
        path.extend(env::split_paths(&env::var_os("PATH").unwrap()));
        let mut client = Client::start(
            Command::new(tools.join("rust-analyzer"))
                .current_dir(&package)
                .env("PATH", env::join_paths(path).unwrap())
                .env("CARGO", tools.join("cargo"))
                .env("RUSTC", tools.join("rustc"))
                .env_remove("CARGO_TARGET_DIR")
                // `cargo test` sets these, which lead back to its own toolchain.
                .env_remove("LD_LIBRARY_PATH")
                .env_remove("RUSTUP_TOOLCHAIN"),
        );
        let root = format!("file://{}", package.display());
        let capabilities = json!({
            "experimental": { "serverStatusNotification": true },
            "textDocument": {
                // The second lets it offer names that are not yet imported.
                "completion": { "completionItem": {
                    "snippetSupport": true,
                    "resolveSupport": { "properties": ["additionalTextEdits"] },
                } },
                "diagnostic": {},
                "hover": { "contentFormat": ["markdown"] },
            },
        });
        let sources = toolchain.join("lib/rustlib/src/rust/library");
        let options = json!({
            // Left to find a toolchain itself, the server would have rustup add rust-src to it.
            "cargo": { "sysroot": toolchain, "sysrootSrc": sources },
            "cachePriming": { "enable": false },
            "checkOnSave": false,
        });
        client.request(
            "initialize",
            json!({ "rootUri": root, "capabilities": capabilities, "initializationOptions": options }),
        );
        client.notify("initialized", json!({}));
        let status = client.wait_for(|message| message["params"]["quiescent"] == true);
        assert_eq!(status["params"]["health"], "ok", "{status}");

        let uri = format!("{root}/src/lib.rs");
        let file = json!({ "uri": uri, "languageId": "rust", "version": 0, "text": "" });
        client.notify("textDocument/didOpen", json!({ "textDocument": file }));
        Self { client, uri, text: String::new(), version: 0, cursor: Value::Null }
    }

    /// Makes the file a function with this job, and with the variables `settings` and `limit`.
    pub fn type_job(&mut self, body: &str) -> &mut Self {
        self.type_code(&format!("let job = dataflow! {{\n{body}\n}};"))
    }

    pub fn type_code(&mut self, statements: &str) -> &mut Self {
        let text = format!(
            "{}\nuse dataflow::{{BadRecord, Either, Job, Window, dataflow}};\n\
             pub fn probe(settings: Settings, limit: u64) {{\n{statements}\n}}\n",
            include_str!("prelude.rs"),
        );
        let before = text.split(CURSOR).next().unwrap();
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        self.cursor = json!({ "line": before.matches('\n').count(), "character": column });
        (self.text, self.version) = (text.replace(CURSOR, ""), self.version + 1);
        let file = json!({ "uri": self.uri, "version": self.version });
        let change = json!({ "textDocument": file, "contentChanges": [{ "text": self.text }] });
        self.client.notify("textDocument/didChange", change);
        self
    }

    fn ask(&mut self, method: &str) -> Value {
        let at = json!({ "textDocument": { "uri": self.uri }, "position": self.cursor });
        self.client.request(&format!("textDocument/{method}"), at)
    }

    /// The names that are offered at the cursor, sorted.
    pub fn completions(&mut self) -> Vec<String> {
        let mut names = strings(&self.ask("completion")["items"], "filterText");
        names.sort();
        names
    }

    /// What would have to be imported for each offer that needs it.
    pub fn imports(&mut self) -> Vec<String> {
        let list = self.ask("completion");
        let offers = list["items"].as_array().into_iter().flatten();
        offers.flat_map(|offer| strings(&offer["data"]["imports"], "full_import_path")).collect()
    }

    pub fn hover(&mut self) -> String {
        self.ask("hover")["contents"]["value"].as_str().unwrap_or_default().to_owned()
    }

    /// For each place that go-to-definition leads to, its line from there on.
    pub fn definitions(&mut self) -> Vec<String> {
        let places = self.ask("definition");
        let lines = places.as_array().into_iter().flatten().map(|place| {
            let text = match place["uri"].as_str().unwrap() {
                uri if uri == self.uri => self.text.clone(),
                uri => fs::read_to_string(uri.trim_start_matches("file://")).unwrap(),
            };
            let start = |unit: &str| place["range"]["start"][unit].as_u64().unwrap() as usize;
            text.lines().nth(start("line")).unwrap().chars().skip(start("character")).collect()
        });
        lines.collect()
    }

    /// The messages of the errors and warnings that the server itself finds, without cargo.
    pub fn diagnostics(&mut self) -> Vec<String> {
        strings(&self.ask("diagnostic")["items"], "message")
    }

    /// The CPU time of the server and of the process that runs its macros, as Linux counts it.
    pub fn cpu_time(&self) -> Duration {
        const TICK: Duration = Duration::from_millis(10);
        let server = self.client.server_id();
        let ticks = fs::read_dir("/proc").unwrap().filter_map(|entry| {
            let status = fs::read_to_string(entry.ok()?.path().join("stat")).ok()?;
            let (id, fields) = (status.split_once(' ')?.0, status.rsplit_once(") ")?.1);
            let field = |index: usize| fields.split(' ').nth(index)?.parse::<u32>().ok();
            let (parent, user, system) = (field(1)?, field(11)?, field(12)?);
            (id.parse() == Ok(server) || parent == server).then_some(user + system)
        });
        TICK * ticks.sum()
    }
}

fn strings(list: &Value, field: &str) -> Vec<String> {
    let items = list.as_array().into_iter().flatten();
    items.map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

/// A user's package. It is kept between runs, with what the server has built for it.
fn package() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("editor");
    let manifest = format!(
        r#"package = {{ name = "probes", edition = "2024" }}
           workspace = {{}}

           [dependencies]
           dataflow-dsl = {{ path = {ROOT:?}, features = ["checkpoint", "csv", "json", "parallel", "zones"] }}
           futures = "0.3"
           serde = {{ version = "1", features = ["derive"] }}
           tokio = "1"
        "#
    );
    fs::create_dir_all(folder.join("src")).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("src/lib.rs"), "").unwrap();
    fs::copy(Path::new(ROOT).join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    folder
}
