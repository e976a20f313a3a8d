// The chain of inline_chain.c in Rust.
#[inline(always)]
fn inner(mut x: f64, mut steps: u32) -> f64 {
    while steps > 0 { x = 1.0 / (x + 1.0); steps -= 1; } // hot line
    x
}

#[inline(always)]
fn middle(x: f64, steps: u32) -> f64 {
    inner(x, steps) // calls inner
}

#[inline(never)]
fn outer(x: f64, steps: u32) -> f64 {
    middle(x, steps) // calls middle
}

fn main() {
    let count = std::env::args().count() as u32;
    println!("{}", outer(count as f64, 30_000_000 + count));
}
