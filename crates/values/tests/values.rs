use weakspot_values::library::Returns;
use weakspot_values::{Facts, Infeasible, Library, Linear, Range, Space, Sym};

fn sum(terms: &[(i64, Sym)], constant: i128) -> Linear {
    terms
        .iter()
        .fold(constant.into(), |sum, &(factor, symbol)| sum.plus_scaled(&symbol.into(), factor).unwrap())
}

#[test]
fn relations_chain() {
    let (mut space, mut facts) = (Space::default(), Facts::default());
    let [offset, length, size] = [(); 3].map(|()| space.symbol(Range::unsigned(32)));
    facts.assume_at_most_zero(&mut space, &sum(&[(1, offset), (1, length), (-1, size)], 0)).unwrap();
    assert_eq!(facts.is_at_most_zero(&space, &sum(&[(1, length), (-1, size)], 0)), Some(true));
    assert_eq!(facts.is_at_most_zero(&space, &sum(&[(1, length), (-1, size)], 1)), None);
    facts.assume_within(&mut space, &size.into(), Range::new(0, 9)).unwrap();
    assert_eq!(facts.assume_zero(&mut space, &sum(&[(1, length)], -10)), Err(Infeasible));
}

#[test]
fn a_limit_that_is_not_known_holds_a_free_symbol_back() {
    let (mut space, mut facts) = (Space::default(), Facts::default());
    let [length, limit] = [(); 2].map(|()| space.symbol(Range::unsigned(8)));
    assert_eq!(facts.reach(&space, &length.into(), |symbol| symbol == length), Some(255));
    facts.assume_at_most_zero(&mut space, &sum(&[(1, length), (-1, limit)], 0)).unwrap();
    assert_eq!(facts.reach(&space, &length.into(), |symbol| symbol == length), Some(0));
    assert_eq!(facts.reach(&space, &length.into(), |_| true), Some(255));
}

#[test]
fn an_excluded_value_moves_a_later_bound() {
    let (mut space, mut facts) = (Space::default(), Facts::default());
    let index = space.symbol(Range::signed(32));
    facts.assume_nonzero(&mut space, &sum(&[(1, index)], -16)).unwrap();
    facts.assume_within(&mut space, &index.into(), Range::new(0, 16)).unwrap();
    assert_eq!(facts.range_of(&space, index), Range::new(0, 15));
}

/// Against counting out every point of small random systems.
#[test]
fn ranges_hold_every_solution() {
    let mut seed = 1u64;
    let mut next = |span: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((seed >> 33) % (2 * span + 1)) as i64 - span as i64
    };
    let mut solvable = 0;
    for _ in 0..500 {
        let (mut space, mut facts) = (Space::default(), Facts::default());
        let symbols = [(); 3].map(|()| space.symbol(Range::new(-4, 4)));
        let sums = [(); 4].map(|()| sum(&symbols.map(|symbol| (next(3), symbol)), next(6).into()));
        let (goal, assumed) = sums.split_first().unwrap();
        let at = |sum: &Linear, point: i64| {
            let coordinate = |symbol: Sym| point / 9i64.pow(symbol.0) % 9 - 4;
            sum.constant + i128::from(sum.terms().map(|(it, factor)| factor * coordinate(it)).sum::<i64>())
        };
        let range = assumed
            .iter()
            .try_for_each(|sum| facts.assume_at_most_zero(&mut space, sum))
            .and_then(|()| facts.tight_range(&space, goal));
        for point in (0..729).filter(|&point| assumed.iter().all(|sum| at(sum, point) <= 0)) {
            assert!(range.unwrap().contains(at(goal, point)), "{sums:?}");
            solvable += 1;
        }
    }
    assert!(solvable > 1000);
}

#[test]
fn users_extend_the_library() {
    let mut library = Library::builtin().clone();
    assert_eq!(library.get("memmove").unwrap().arity, 3);
    library.extend(toml::from_str("uart_get = { returns = 'input-byte' }").unwrap()).unwrap();
    assert_eq!(library.get("uart_get").unwrap().returns, Returns::InputByte);
    assert!(library.overrides("uart_get") && !library.overrides("memcpy"));
    let error = library.extend(toml::from_str("run = { arity = 1, command = 2 }").unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "`run` takes 1 arguments, but its entry uses argument 2");
}
