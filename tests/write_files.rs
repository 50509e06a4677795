//! `write_files`, on a file system. The targets `s3` and `parquet` have the rest.

#![cfg(feature = "full")]

#[allow(dead_code, reason = "other targets use the rest")]
#[path = "support/cluster.rs"]
mod cluster;
#[path = "support/effort.rs"]
mod effort;
#[path = "support/kills.rs"]
mod kills;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use dataflow::connector::{Context, Reader, Result, Source, Split, Status, Values};
use dataflow::{ErrorKind, dataflow};
use kills::{RECORDS, given};

/// Each file below `root`, hidden or not, by its path from there.
fn files(root: &Path) -> BTreeMap<String, String> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()) {
            let name = path.strip_prefix(root).unwrap().to_str().unwrap().to_owned();
            match fs::read_to_string(&path) {
                Ok(text) => drop(files.insert(name, text)),
                Err(_) => folders.push(path),
            }
        }
    }
    files
}

/// The text of each sub-folder's visible files, oldest first.
fn by_folder(root: &Path) -> BTreeMap<String, String> {
    let mut folders = BTreeMap::<_, String>::new();
    for (path, text) in files(root).into_iter().filter(|(path, _)| !path.starts_with('.')) {
        *folders.entry(path.rsplit_once('/').unwrap_or_default().0.into()).or_default() += &text;
    }
    folders
}

fn pairs<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(name, text)| (name.into(), text.into())).collect()
}

#[test]
fn records_go_to_their_sub_folders_as_lines_or_rows() {
    #[derive(Clone, serde::Serialize)]
    struct Sale<'a> {
        shop: &'a str,
        note: Option<&'a str>,
    }
    let root = tempfile::tempdir().unwrap();
    let [plain, debug, rows] = ["plain", "debug", "rows"].map(|name| root.path().join(name));
    dataflow! {
        let words = elements("a/x b a/x") -> words;
        words -> write_files(plain);
        words -> map(|word| (word, 1)) -> write_files(debug, path = |pair| pair.0);
        words
            -> map(|shop| Sale { shop, note: (shop == "b").then_some("=1,2") })
            -> write_files(rows, path = |sale| sale.shop.len(), format = csv);
    }
    .run()
    .unwrap();
    assert_eq!(by_folder(&plain), pairs([("", "a/x\nb\na/x\n")]));
    assert_eq!(
        by_folder(&debug),
        pairs([("a/x", "(\"a/x\", 1)\n(\"a/x\", 1)\n"), ("b", "(\"b\", 1)\n")])
    );
    assert_eq!(
        by_folder(&rows),
        pairs([("1", "shop,note\nb,\"'=1,2\"\n"), ("3", "shop,note\na/x,\na/x,\n")])
    );
    assert_eq!(files(root.path()).len(), 5);
    assert!(files(&rows).keys().all(|name| name.ends_with(".csv")));
}

#[test]
fn no_text_leads_out_of_the_folder() {
    let root = tempfile::tempdir().unwrap();
    let (folder, absolute) = (root.path().join("a/out"), root.path().join("absolute"));
    let (long, deep) = ("é".repeat(500), "d/".repeat(5000));
    let texts =
        ["..", "../up", "x/../../up", ".", "", "//", "..\\up", "a\0b", ".staged", &long, &deep];
    let texts = Vec::from_iter(texts.into_iter().chain(absolute.to_str()).map(String::from));
    let count = texts.len();
    dataflow! { iter(texts) -> write_files(folder, path = |text| text.clone()) }.run().unwrap();
    let (all, folders) = (files(root.path()), by_folder(&folder));
    assert!(all.len() == count && all.keys().all(|path| path.starts_with("a/out/")), "{all:?}");
    assert_eq!(folders["x/%2E./%2E./up"], "x/../../up\n");
    assert_eq!(folders["a%00b"], "a\0b\n");
}

#[cfg(unix)]
#[test]
fn a_link_in_the_folder_is_not_followed() {
    let (folder, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink(&elsewhere, folder.path().join("link")).unwrap();
    let job =
        dataflow! { elements("link/inner") -> write_files(folder.path(), path = |text| *text) };
    assert!(job.run().unwrap_err().message().contains("link is a file or a link, not a folder"));
    assert_eq!(elsewhere.path().read_dir().unwrap().count(), 0);
}

#[test]
fn an_idle_job_rolls_its_files() {
    let root = tempfile::tempdir().unwrap();
    let [one, many, saved] = ["one", "many", "saved"].map(|name| root.path().join(name));
    let [(a, from_a), (b, from_b)] = [(); 2].map(|()| tokio::sync::mpsc::channel::<u8>(1));
    let jobs = [
        dataflow! { channel(from_a) -> write_files(one, roll = 1200ms) }.spawn(),
        dataflow! {
            #![parallel(2)]
            #![checkpoint(saved, every = 10ms)]
            channel(from_b, replay = false)
                -> key_by(|n| *n)
                -> count
                -> map(|(n, _)| n)
                -> write_files(many, roll = 300ms)
        }
        .spawn(),
    ];
    a.blocking_send(7).and(b.blocking_send(7)).unwrap();
    for folder in [&one, &many] {
        let mut looks = (0..3000).inspect(|_| std::thread::sleep(Duration::from_millis(20)));
        assert!(looks.any(|_| by_folder(folder) == pairs([("", "7\n")])), "{folder:?}");
    }
    drop((a, b));
    jobs.into_iter().for_each(|job| job.join().unwrap());
}

#[test]
fn a_part_stays_open_across_checkpoints_until_the_job_is_stopped() {
    let root = tempfile::tempdir().unwrap();
    let (folder, saved) = (root.path().join("out"), root.path().join("saved"));
    let (sender, receiver) = tokio::sync::mpsc::channel(1);
    let job = dataflow! {
        #![checkpoint(saved, every = 1ms)]
        channel(receiver, replay = false) -> write_files(folder, roll = 1h)
    }
    .spawn();
    for (number, staged) in [(1, "1\n"), (2, "1\n2\n")] {
        sender.blocking_send(number).unwrap();
        while !files(&folder).values().eq([staged]) {
            std::thread::sleep(Duration::from_millis(2));
        }
        assert!(by_folder(&folder).is_empty());
    }
    job.stop();
    job.join().unwrap();
    assert_eq!((files(&folder).len(), by_folder(&folder)), (1, pairs([("", "1\n2\n")])));
}

#[test]
fn without_checkpoints_nothing_is_acknowledged_before_it_is_visible() {
    /// One record. It reports what is visible when that is acknowledged.
    #[derive(Clone)]
    struct Queue(bool, std::path::PathBuf, mpsc::Sender<usize>);
    impl Source for Queue {
        type Reader = Self;
        fn open(&mut self, _: &str, _: Option<bool>, _: &Context<'_>) -> Result<Self> {
            Ok(self.clone())
        }
        fn acknowledge(&mut self, splits: &[Split<bool>], _: &Context<'_>) -> Result<()> {
            if splits[0].position == Some(true) {
                self.2.send(by_folder(&self.1).len())?;
            }
            Ok(())
        }
    }
    impl Reader for Queue {
        type Batch = Values<u8>;
        type Position = bool;
        fn read(&mut self, batch: &mut Values<u8>, _: &Context<'_>) -> Result<Status> {
            batch.extend((!std::mem::replace(&mut self.0, true)).then_some(1));
            Ok(Status::CaughtUp)
        }
        fn position(&self) -> bool {
            self.0
        }
    }
    let (folder, (sender, visible)) = (tempfile::tempdir().unwrap(), mpsc::channel());
    let queue = Queue(false, folder.path().into(), sender);
    let job = dataflow! { read_from(queue) -> write_files(folder.path(), roll = 1h) }.spawn();
    assert_eq!(visible.recv().unwrap(), 1);
    job.stop();
    job.join().unwrap();
}

#[test]
fn a_folder_that_cannot_be_written_is_refused_before_any_input_is_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let refusal = |folder: &Path| {
        let job = dataflow! { elements(1) -> inspect(|_| panic!("read")) -> write_files(folder) };
        job.run().unwrap_err()
    };
    assert_eq!(refusal(file.path()).kind(), ErrorKind::Io);
    assert!(refusal("gs://bucket".as_ref()).message().contains("found a gs:// URL"));
    #[cfg(not(feature = "s3"))]
    assert!(refusal("s3://bucket".as_ref()).message().contains("needs the feature `s3`"));
}

#[test]
#[ignore = "the job that is killed"]
fn job() {
    let (folder, saved) = (given("ROOT") + "/out", given("ROOT") + "/saved");
    kills::run(dataflow! {
        #![parallel(kills::workers())]
        #![checkpoint(saved, every = 5ms)]
        iter(0..RECORDS)
            -> inspect(|_| kills::pace())
            -> key_by(|n| *n)
            -> count
            -> map(|(n, _)| BTreeMap::from([("n", n)]))
            -> write_files(folder, path = |row| row["n"] % 3, roll = 30ms, format = csv)
    });
}

fn each_record_is_written_once(processes: usize, kills: usize) {
    let root = tempfile::tempdir().unwrap();
    kills::through_kills("job", processes, kills, |command| _ = command.env("ROOT", root.path()));
    let mut numbers = Vec::new();
    for (path, text) in files(&root.path().join("out")) {
        // Another process's first files are in no checkpoint, so nothing shows whose they are.
        if processes > 1 && path.starts_with('.') {
            continue;
        }
        let rows = text.strip_prefix("n\n").unwrap().lines().map(|row| row.parse::<u64>().unwrap());
        numbers
            .extend(rows.inspect(|n| assert!(path.starts_with(&format!("{}/", n % 3)), "{path}")));
    }
    kills::assert_each_once(numbers);
}

#[test]
fn it_is_exactly_once_through_kills() {
    each_record_is_written_once(1, effort::effort(8, 100));
}

#[test]
fn it_is_exactly_once_in_a_cluster() {
    each_record_is_written_once(2, effort::effort(3, 30));
}
