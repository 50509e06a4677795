//! A MinIO server of a test's own, on loopback, with one bucket. `MINIO` names the program.
//!
//! Clients are configured by the environment, so they run in child processes. The test's target
//! must also have `support/proxy.rs` as `crate::proxy`.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use crate::proxy::Proxy;

pub const BUCKET: &str = "bucket";
pub const KEY: &str = "key-of-the-tests";
pub const SECRET: &str = "secret-of-the-tests";

pub struct Server {
    /// What clients go through: `link.cut()` and `link.restore()` make an outage.
    pub link: Proxy,
    port: u16,
    process: Child,
    _data: tempfile::TempDir,
}

impl Server {
    pub fn start() -> Self {
        let program = std::env::var("MINIO").expect("MINIO names the server: see .ci/checks/s3");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let data = tempfile::tempdir().unwrap();
        let process = Command::new(program)
            .args(["server", "--quiet", "--address", &format!("127.0.0.1:{port}"), "--certs-dir"])
            .args([data.path().join("certificates"), data.path().join("objects")])
            .envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", SECRET)])
            .envs(["MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"].map(|it| (it, "off")))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut server = Self { link: Proxy::new(port), port, process, _data: data };
        while TcpStream::connect(("127.0.0.1", port)).is_err()
            || !server.request("PUT", "").status.success()
        {
            assert!(server.process.try_wait().unwrap().is_none(), "MinIO has not started");
            std::thread::sleep(Duration::from_millis(100));
        }
        server
    }

    /// What a client needs. With keys and an endpoint, it asks no other address.
    pub fn environment(&self) -> [(&'static str, String); 5] {
        let endpoint = format!("http://127.0.0.1:{}", self.link.port);
        [
            ("AWS_ENDPOINT_URL_S3", endpoint),
            ("AWS_ACCESS_KEY_ID", KEY.into()),
            ("AWS_SECRET_ACCESS_KEY", SECRET.into()),
            ("AWS_REGION", "us-east-1".into()),
            ("NO_PROXY", "127.0.0.1".into()),
        ]
    }

    /// The command that runs the test with this full name as a client, even if it is ignored.
    pub fn client(&self, test: &str) -> Command {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([test, "--exact", "--include-ignored", "--nocapture"]);
        command.envs(self.environment()).env_remove("AWS_SESSION_TOKEN");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The keys that start with `prefix`, as another client finds them: at most 1,000.
    pub fn keys(&self, prefix: &str) -> Vec<String> {
        let listing = self.request("GET", &format!("?prefix={}", prefix.replace('/', "%2F")));
        assert!(listing.status.success(), "{listing:?}");
        let listing = String::from_utf8(listing.stdout).unwrap();
        listing.split("<Key>").skip(1).map(|rest| rest.split('<').next().unwrap().into()).collect()
    }

    /// An object, as another client finds it.
    pub fn get(&self, key: &str) -> Vec<u8> {
        let object = self.request("GET", &format!("/{}", key.replace('%', "%25")));
        assert!(object.status.success(), "{object:?}");
        object.stdout
    }

    /// Has the server's writes fail once a file has so many bytes, as on a full disk.
    pub fn limit_files(&self, bytes: &str) {
        let mut prlimit = Command::new("prlimit");
        prlimit.args([format!("--pid={}", self.process.id()), format!("--fsize={bytes}:")]);
        assert!(prlimit.status().unwrap().success());
    }

    /// Has the server refuse objects beyond so many bytes in the bucket. 0 lifts that.
    pub fn set_quota(&self, bytes: usize) {
        let path = format!("minio/admin/v3/set-bucket-quota?bucket={BUCKET}");
        let quota = format!(r#"{{"size":{bytes},"quotatype":"hard"}}"#);
        let answer = self.curl("PUT", &path).args(["--data", &quota]).output().unwrap();
        assert!(answer.status.success(), "{answer:?}");
    }

    fn request(&self, method: &str, rest: &str) -> Output {
        self.curl(method, &format!("{BUCKET}{rest}")).output().unwrap()
    }

    fn curl(&self, method: &str, path: &str) -> Command {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--fail-with-body", "--noproxy", "*", "--request", method]);
        curl.args(["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", &format!("{KEY}:{SECRET}")]);
        curl.args(["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]);
        curl.arg(format!("http://127.0.0.1:{}/{path}", self.port));
        curl
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ended_already = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Asserts that a client's test has run and passed, and returns all that it has printed.
pub fn passed(output: Output) -> String {
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains(" 1 passed"), "{text}");
    text.into_owned()
}
