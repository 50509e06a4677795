//! Every format reads back the very float that was written.

use dataflow::dataflow;

type Floats = (f64, f32);

/// Any bit patterns, and numbers of everyday size.
fn floats() -> Vec<Floats> {
    let mut random = fastrand::Rng::with_seed(9);
    let pairs = (0..5000).flat_map(|_| {
        let any = (f64::from_bits(random.u64(..)), f32::from_bits(random.u32(..)));
        [any, (random.f64() * 1000.0, random.f32() * 1000.0)]
    });
    let hard =
        [(901.4274576114835, 7.038531e-26), (-0.0, -0.0), (5e-324, f32::MAX), (f64::MAX, 1e-45)];
    pairs.chain(hard).filter(|(double, single)| double.is_finite() && single.is_finite()).collect()
}

#[track_caller]
fn assert_exact(found: dataflow::Result<Vec<Floats>>) {
    let (found, expected) = (found.unwrap(), floats());
    assert_eq!(found.len(), expected.len());
    let bits = |(double, single): Floats| (double.to_bits(), single.to_bits());
    for (found, expected) in found.into_iter().zip(expected) {
        assert_eq!(bits(found), bits(expected), "{found:?} for {expected:?}");
    }
}

#[test]
fn through_fields() {
    let lines = floats().into_iter().map(|(double, single)| format!("{double:?},{single}"));
    assert_exact(dataflow! { iter(lines) -> fields::<(f64, f32)>(b',') -> collect }.run());
}

#[cfg(feature = "csv")]
#[test]
fn through_csv() {
    let (_folder, path) = crate::support::saved("floats.csv", "");
    dataflow! { iter(floats()) -> write_csv(path) }.run().unwrap();
    assert_exact(dataflow! { csv::<Floats>(path) -> collect }.run());
}

#[cfg(feature = "json")]
#[test]
fn through_json() {
    assert_exact(dataflow! { iter(floats()) -> to_json -> json::<Floats> -> collect }.run());
}
