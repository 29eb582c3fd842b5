//! Clocks and gauges. Memory and processor time are read from Linux's `/proc`.

use std::fs;
use std::time::Instant;

/// Milliseconds.
pub fn time<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let began = Instant::now();
    let result = work();
    (began.elapsed().as_secs_f64() * 1000.0, result)
}

pub fn percentile(mut samples: Vec<f64>, share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share).round() as usize]
}

pub fn median(runs: usize, sample: impl FnMut() -> f64) -> f64 {
    percentile(std::iter::repeat_with(sample).take(runs).collect(), 0.5)
}

pub fn spread(samples: Vec<f64>) -> String {
    format!(
        "p50 {:.1} ms, p99 {:.1} ms of {}",
        percentile(samples.clone(), 0.5),
        percentile(samples.clone(), 0.99),
        samples.len()
    )
}

fn of_each_thread(pid: u32, file: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join(file)).ok()).collect()
}

/// Of the process and its descendants.
pub fn resident_mb(pid: u32) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kb = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse().ok());
    let children = of_each_thread(pid, "children").join(" ");
    kb.unwrap_or(0.0) / 1024.0
        + children.split_whitespace().map(|child| resident_mb(child.parse().unwrap())).sum::<f64>()
}

/// The share of one core, in percent, that the process uses during `work`.
pub fn core_percent(pid: u32, work: impl FnOnce()) -> f64 {
    let on_core_ms = || -> f64 {
        let nanoseconds = |stat: &String| stat.split(' ').next().unwrap().parse::<f64>().unwrap();
        of_each_thread(pid, "schedstat").iter().map(nanoseconds).sum::<f64>() / 1e6
    };
    let before = on_core_ms();
    let (elapsed, ()) = time(work);
    (on_core_ms() - before) / elapsed * 100.0
}
