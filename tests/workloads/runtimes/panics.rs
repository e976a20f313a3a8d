// Allocates and panics in threads, each with an alternate stack, and starts a process.
use std::collections::BTreeMap;

fn churn(seed: u64) -> usize {
    let map: BTreeMap<_, _> = (0..300_000).map(|i| (i * seed % 65_537, i.to_string())).collect();
    assert!(seed != 3);
    map.len()
}

fn main() {
    let threads: Vec<_> = (1..5).map(|seed| std::thread::spawn(move || churn(seed))).collect();
    for thread in threads {
        println!("{:?}", thread.join().ok());
    }
    println!("{:?}", std::process::Command::new("true").status());
}
