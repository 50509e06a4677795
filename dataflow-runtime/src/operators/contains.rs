//! `contains(text)`. It searches the whole batch, so a line with no hit costs one comparison.

use memchr::memmem::Finder;

use crate::protocol::{Setup, Step, Stream};
use crate::text::Line;

/// What to search for.
pub fn contains(mut setup: Setup<'_>, text: &(impl AsRef<str> + ?Sized)) -> Finder<'static> {
    let finder = Finder::new(text.as_ref()).into_owned();
    setup.requires_needle(&finder);
    finder
}

impl<T, K> Stream<T, K> {
    /// Declares `contains`.
    #[inline(always)]
    pub fn contains(
        self,
        step: Step<'_>,
        finder: &mut Finder<'static>,
    ) -> (impl FnMut(T) -> Option<T>, Self)
    where
        T: Line,
    {
        let (batch, finder) = (step.batch_text(), &*finder);
        let needle = finder.needle().len();
        // The first hit in the batch from `searched_from` on starts at `hit`.
        let (mut searched_from, mut hit) = (usize::MAX, 0);
        self.filter(
            step,
            #[inline(always)]
            move |line| {
                let line = line.text().as_bytes();
                match batch.offset_of(line) {
                    Some(start) if start >= searched_from && start <= hit => {
                        hit + needle <= start + line.len()
                    }
                    Some(start) if start > hit || searched_from == usize::MAX => {
                        searched_from = start;
                        hit = start
                            + finder.find(&batch.bytes()[start..]).unwrap_or(batch.bytes().len());
                        hit + needle <= start + line.len()
                    }
                    _ => finder.find(line).is_some(),
                }
            },
        )
    }
}
