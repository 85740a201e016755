//! Ordered maps, formatting, sorting and a panic that unwinds a thread.
//! The argument is the number of keys.
use std::collections::BTreeMap;
use std::{env, panic, thread};

fn ranked_words(keys: u64) -> Vec<(String, u64)> {
    let mut counts = BTreeMap::new();
    let mut seed = 1u64;
    for _ in 0..keys {
        seed = seed * 48271 % 2147483647;
        *counts.entry(format!("{:x}", seed % 50021)).or_insert(0) += 1;
    }
    let mut words: Vec<_> = counts.into_iter().collect();
    words.sort_by(|a, b| b.1.cmp(&a.1));
    words
}

fn main() {
    let argument = env::args().nth(1).expect("the number of keys");
    let words = ranked_words(argument.parse().expect("a number"));
    println!("{} {:?}", words.len(), &words[..3]);

    panic::set_hook(Box::new(|_| println!("panicked")));
    let beyond_the_end = thread::spawn(move || words[words.len()].1);
    println!("{}", beyond_the_end.join().is_err());
}
