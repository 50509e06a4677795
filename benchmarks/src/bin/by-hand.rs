//! The limit: single-purpose loops over borrowed lines. With 2 workers, a thread per input.
//! With `FORM=read`, `grep` only reads its sockets.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::ops::Range;
use std::sync::Mutex;

use peers::input::{BUFFER_BYTES, Blocks, connect, for_each_line, open};
use peers::logic::{is_error, keep, mix, number_ranges, parse_event, window_of};
use peers::state::{Sums, Watermark, WindowSum, Windows};
use peers::{Tally, Workload, is_form};

fn main() {
    peers::run_or_print(print, |workload, workers| match (workload, workers) {
        (Workload::Grep(ports), _) if is_form("read") => only_read(ports.map(connect)),
        (Workload::Grep(ports), _) => grep(ports.map(connect)),
        (Workload::Wordcount(paths), 1) => wordcount(paths.map(|path| open(&path))).tally(),
        (Workload::Wordcount(paths), _) => {
            let (mut a, b) = in_parallel(paths, |path| wordcount([open(&path)]));
            a.merge(b);
            a.tally()
        }
        (Workload::Windows(paths), 1) => windows(paths.map(|path| open(&path))),
        (Workload::Windows([a, b]), _) => {
            let job = Mutex::new(WindowSum::default());
            in_parallel([(0, a), (1, b)], |(input, path)| windows_half(input, open(&path), &job));
            job.into_inner().unwrap().results
        }
        (Workload::Numbers(n), 1) => {
            let [a, b] = number_ranges(n).map(numbers);
            a.merge(b)
        }
        (Workload::Numbers(n), _) => {
            let (a, b) = in_parallel(number_ranges(n), numbers);
            a.merge(b)
        }
    });
}

fn in_parallel<I: Send, O: Send>([a, b]: [I; 2], work: impl Fn(I) -> O + Sync) -> (O, O) {
    std::thread::scope(|scope| {
        let other = scope.spawn(|| work(b));
        (work(a), other.join().unwrap())
    })
}

/// Takes a block from each input in turn. The reads block: the inputs are never idle here.
fn union_blocks<const N: usize>(inputs: [impl Read; N], mut visit: impl FnMut(&str)) {
    let mut live = Vec::from(inputs.map(Blocks::new));
    while !live.is_empty() {
        live.retain_mut(|input| input.next_block().map(&mut visit).is_some());
    }
}

fn union_lines<const N: usize>(inputs: [impl Read; N], mut visit: impl FnMut(&str)) {
    union_blocks(inputs, |block| for_each_line(block, &mut visit));
}

/// Copies whole blocks, without looking for the lines in them.
fn print(ports: [u16; 2]) {
    let mut output = peers::unbuffered_stdout();
    union_blocks(ports.map(connect), |block| {
        output.write_all(block.as_bytes()).expect("write a block");
        if !block.ends_with('\n') {
            output.write_all(b"\n").expect("end the last line");
        }
    });
}

/// Counts bytes, and looks at none.
fn only_read(inputs: [TcpStream; 2]) -> Tally {
    let (mut live, mut buffer, mut bytes) = (Vec::from(inputs), vec![0; BUFFER_BYTES], 0);
    while !live.is_empty() {
        live.retain_mut(|input| {
            let count = input.read(&mut buffer).expect("read a block");
            bytes += count as u64;
            count > 0
        });
    }
    Tally::of_count(bytes)
}

fn grep(inputs: [TcpStream; 2]) -> Tally {
    let mut count = 0;
    union_lines(inputs, |line| count += u64::from(is_error(line)));
    Tally::of_count(count)
}

fn wordcount<const N: usize>(inputs: [File; N]) -> Sums {
    let mut counts = Sums::default();
    union_lines(inputs, |line| counts.count_words(line));
    counts
}

/// Always reads the input whose watermark is behind.
fn windows(inputs: [File; 2]) -> Tally {
    let mut inputs = inputs.map(Blocks::new);
    let mut job = WindowSum::default();
    loop {
        let input = usize::from(job.watermarks[1].frontier < job.watermarks[0].frontier);
        if job.watermarks[input].frontier == Watermark::END.frontier {
            return job.results;
        }
        match inputs[input].next_block() {
            Some(block) => for_each_line(block, |line| job.push(input, line)),
            None => job.advance(input, Watermark::END),
        }
    }
}

/// Sums one input privately and hands each window to `job` once this input is past it.
fn windows_half(input: usize, file: File, job: &Mutex<WindowSum>) {
    let hand_over = |local: &mut Windows, watermark: Watermark| {
        let mut job = job.lock().unwrap();
        for (window, sums) in local.close(watermark.frontier) {
            job.windows.get(window).merge(sums);
        }
        job.advance(input, watermark);
    };
    let mut local = Windows::default();
    let mut watermark = Watermark::START;
    union_lines([file], |line| {
        let (ts, key, value) = parse_event(line);
        local.get(window_of(ts)).add(key, value);
        if watermark.observe(ts) {
            hand_over(&mut local, watermark);
        }
    });
    hand_over(&mut local, Watermark::END);
}

fn numbers(range: Range<u64>) -> Tally {
    Tally::of_sum(range.map(mix).filter(|&y| keep(y)).fold(0, u64::wrapping_add))
}
