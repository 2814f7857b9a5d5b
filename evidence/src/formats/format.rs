//! The formats that are read.

use crate::Role;

/// The formats, richest first: where two report one case, the earlier is believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Native,
    Playwright,
    Ctrf,
    Trx,
    Go,
    Junit,
    Tap,
    Lcov,
    Cobertura,
    /// Named or begun like a report, and nothing more.
    Broken,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "exhibit",
            Self::Playwright => "playwright",
            Self::Ctrf => "ctrf",
            Self::Trx => "trx",
            Self::Go => "go",
            Self::Junit => "junit",
            Self::Tap => "tap",
            Self::Lcov => "lcov",
            Self::Cobertura => "cobertura",
            Self::Broken => "unknown",
        }
    }

    pub fn role(self) -> Role {
        match self {
            Self::Lcov | Self::Cobertura => Role::Coverage,
            _ => Role::Report,
        }
    }
}
