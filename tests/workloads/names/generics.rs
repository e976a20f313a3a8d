// Two instances of a generic function.
use std::hint::black_box;

#[inline(never)]
fn digest<T: Default>(rounds: u64) {
    black_box(T::default());
    let mut state = 1u64;
    let mut i = 0;
    while i < rounds {
        state = (state * (state | 3)) ^ i;
        i += 1;
    }
    black_box(state);
}

fn main() {
    digest::<u8>(black_box(60_000_000));
    digest::<String>(black_box(60_000_000));
}
