// Ordinary optimised Rust: iterators, trait objects, collections and a panic that is caught.
use std::collections::BTreeMap;

trait Shape {
    fn area(&self) -> u64;
}

struct Square(u64);
struct Group(Vec<Box<dyn Shape>>);

impl Shape for Square {
    fn area(&self) -> u64 {
        if self.0 % 23 == 0 {
            std::panic::resume_unwind(Box::new(self.0));
        }
        self.0 * self.0
    }
}

impl Shape for Group {
    fn area(&self) -> u64 {
        self.0.iter().map(|shape| shape.area()).sum()
    }
}

fn build(depth: u32, state: &mut u64) -> Box<dyn Shape> {
    *state = *state * 48271 % 65537;
    if depth == 0 {
        return Box::new(Square(*state));
    }
    Box::new(Group((0..2).map(|_| build(depth - 1, state)).collect()))
}

fn main() {
    let mut state = 1;
    let mut seen = BTreeMap::new();
    for _ in 0..60 {
        let shape = build(3, &mut state);
        let area = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| shape.area()));
        *seen.entry(area.unwrap_or(0) % 101).or_insert(0) += 1;
    }
    let mut counts: Vec<_> = seen.into_iter().collect();
    counts.sort_by_key(|&(_, count)| count);
    println!("{:?}", counts.last());
}
