// hog() sleeps with a Mutex held. Other threads wait on a channel and a Condvar, which are no locks.
use std::sync::{mpsc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

static TABLE: Mutex<u32> = Mutex::new(0);
static DONE: (Mutex<bool>, Condvar) = (Mutex::new(false), Condvar::new());
const HOLDS: u32 = 12;

#[inline(never)]
fn hog() {
    let mut count = TABLE.lock().unwrap();
    thread::sleep(Duration::from_millis(25));
    *count += 1;
}

#[inline(never)]
fn lookup() -> Duration {
    let mut waited = Duration::ZERO;
    loop {
        let start = Instant::now();
        let count = *TABLE.lock().unwrap();
        waited += start.elapsed();
        if count == HOLDS {
            return waited;
        }
        thread::sleep(Duration::from_micros(500));
    }
}

fn main() {
    let (sender, receiver) = mpsc::channel();
    let receiving = thread::spawn(move || receiver.recv().unwrap());
    let idle = thread::spawn(|| drop(DONE.1.wait_while(DONE.0.lock().unwrap(), |done| !*done)));
    let waiters: Vec<_> = (0..3).map(|_| thread::spawn(lookup)).collect();
    for _ in 0..HOLDS {
        thread::sleep(Duration::from_millis(25));
        hog();
    }
    let waited: Duration = waiters.into_iter().map(|t| t.join().unwrap()).sum();
    sender.send(()).unwrap();
    *DONE.0.lock().unwrap() = true;
    DONE.1.notify_all();
    receiving.join().unwrap();
    idle.join().unwrap();
    println!("waited {}", waited.as_nanos());
}
