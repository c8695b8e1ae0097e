// Sorts the keys of a HashMap, whose order follows a seed from getrandom.
use std::collections::HashMap;

fn main() {
    let squares: HashMap<u64, u64> = (0..60).map(|n| (n, n * n)).collect();
    let mut sum = 0;
    for round in 0..500 {
        let mut keys: Vec<u64> = squares.keys().copied().collect();
        keys.sort();
        sum += squares[&keys[round % 60]];
    }
    println!("{}", sum);
}
