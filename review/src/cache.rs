//! Keeps what was worked out from content that cannot change, so that paging does not work it out again.

use std::sync::Arc;

use exhibit_cas::Digest;
use quick_cache::sync::DefaultLifecycle;
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use crate::Result;

/// How many values a cache expects. It is a hint, and bounds nothing.
const EXPECTED_VALUES: usize = 64;

/// A value, and how much of a cache's capacity it takes.
pub(crate) struct Weighed<T> {
    pub value: Arc<T>,
    pub weight: u64,
}

impl<T> Clone for Weighed<T> {
    fn clone(&self) -> Self {
        Self {
            value: Arc::clone(&self.value),
            weight: self.weight,
        }
    }
}

/// Values by digest, whose weights together stay within a capacity.
///
/// The largest values cost most to make again, so none is turned away. One that weighs more than
/// half the capacity counts as half, which lets at most two such values stay: a base and a head.
#[derive(Debug)]
pub(crate) struct Cache<T> {
    entries: quick_cache::sync::Cache<Digest, Weighed<T>, CappedWeighter>,
}

#[derive(Clone)]
struct CappedWeighter {
    max_weight: u64,
}

impl<T> Weighter<Digest, Weighed<T>> for CappedWeighter {
    fn weight(&self, _key: &Digest, entry: &Weighed<T>) -> u64 {
        // An entry that weighs nothing would never be evicted.
        entry.weight.min(self.max_weight).max(1)
    }
}

impl<T> Cache<T> {
    /// An empty cache. `capacity` has the same unit as the weights of its values.
    pub(crate) fn new(capacity: u64) -> Self {
        // `quick_cache` divides the capacity among its shards, and refuses a value that does not
        // fit into one. With a single shard, the core count does not decide what can be kept.
        let options = OptionsBuilder::new()
            .shards(1)
            .estimated_items_capacity(EXPECTED_VALUES)
            .weight_capacity(capacity)
            .build()
            .expect("both capacities are set");
        let weighter = CappedWeighter {
            max_weight: capacity / 2,
        };
        Self {
            entries: quick_cache::sync::Cache::with_options(
                options,
                weighter,
                DefaultHashBuilder::default(),
                DefaultLifecycle::default(),
            ),
        }
    }

    /// The value of `key`, which `make` makes unless it is kept.
    ///
    /// No lock or placeholder is held meanwhile, so two threads may both make one value. Making it
    /// uses rayon, where a waiting thread takes on other tasks, and one of those may want this key.
    pub(crate) fn get_or_make(
        &self,
        key: Digest,
        make: impl FnOnce() -> Result<Weighed<T>>,
    ) -> Result<Arc<T>> {
        if let Some(entry) = self.entries.get(&key) {
            return Ok(entry.value);
        }
        let entry = make()?;
        self.entries.insert(key, entry.clone());
        Ok(entry.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    const CAPACITY: u64 = 1000;

    fn key(number: u64) -> Digest {
        Digest::of(&number.to_le_bytes())
    }

    fn get(cache: &Cache<u64>, number: u64, weight: u64) -> Arc<u64> {
        let make = || {
            let value = Arc::new(number);
            Ok(Weighed { value, weight })
        };
        cache.get_or_make(key(number), make).unwrap()
    }

    /// How many of `values` the cache still holds.
    fn count_kept(values: &[Arc<u64>]) -> usize {
        let is_kept = |value: &&Arc<u64>| Arc::strong_count(value) > 1;
        values.iter().filter(is_kept).count()
    }

    #[test]
    fn a_full_cache_keeps_as_much_as_fits_and_no_more() {
        for (weight, room) in [(0, 1000), (1, 1000), (100, 10), (300, 3), (50_000, 2)] {
            let cache = Cache::new(CAPACITY);
            let values: Vec<_> = (0..1500).map(|n| get(&cache, n, weight)).collect();
            assert_eq!(count_kept(&values), room, "each weighs {weight}");
        }
    }

    #[test]
    fn a_large_value_is_made_once_even_in_a_full_cache() {
        for weight in [CAPACITY / 3, CAPACITY, 100 * CAPACITY] {
            let cache = Cache::new(CAPACITY);
            for number in 1..=200 {
                get(&cache, number, 10);
                get(&cache, number, 10);
            }
            let first = get(&cache, 0, weight);
            for _ in 0..10 {
                assert!(Arc::ptr_eq(&first, &get(&cache, 0, weight)), "{weight}");
            }
        }
    }

    #[test]
    fn making_a_value_may_ask_for_the_same_key() {
        let cache = Cache::new(CAPACITY);
        let make = || {
            let value = get(&cache, 7, 1);
            Ok(Weighed { value, weight: 1 })
        };
        assert_eq!(*cache.get_or_make(key(7), make).unwrap(), 7);
    }

    #[test]
    fn a_failure_is_not_kept() {
        let cache = Cache::new(CAPACITY);
        assert!(cache.get_or_make(key(7), || Err(Error::Cancelled)).is_err());
        assert_eq!(*get(&cache, 7, 1), 7);
    }
}
