//! The test runners whose habits are known.

use strum::{EnumString, IntoStaticStr};

/// A program that runs tests. One may write several formats, and many write JUnit XML.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Runner {
    Bats,
    Cargo,
    Ctest,
    Go,
    Jest,
    Mocha,
    Nextest,
    Node,
    Playwright,
    Pytest,
    Rspec,
    Vitest,
}

impl Runner {
    /// Whether it can stop at a failing test and write a report that does not mention the rest.
    pub(crate) fn stops_without_a_word(self) -> bool {
        matches!(
            self,
            Self::Ctest | Self::Mocha | Self::Nextest | Self::Pytest | Self::Rspec
        )
    }
}
