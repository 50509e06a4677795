//! How hard the seeded tests try.

/// `quick`, unless the variable `THOROUGH` is set, as `.ci/checks/thorough` does.
pub fn effort<T>(quick: T, thorough: T) -> T {
    if std::env::var_os("THOROUGH").is_some() { thorough } else { quick }
}
