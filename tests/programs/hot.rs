use std::time::{Duration, Instant};

#[inline(never)]
fn hot(mut x: u64) -> u64 {
    for _ in 0..1_000_000 {
        x = (x ^ x >> 7).wrapping_mul(0x9e3779b97f4a7c15) + 1;
    }
    x
}

fn main() {
    let start = Instant::now();
    let mut x = std::env::args().count() as u64;
    while start.elapsed() < Duration::from_millis(500) {
        x = hot(x);
    }
    println!("{}", x);
}
