//! Evidence that is missing, and what each kind of absence means.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

/// Evidence that is missing or incomplete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Gap {
    /// The stable name of this kind of gap.
    pub code: String,
    /// What is missing.
    pub message: String,
}

impl Gap {
    /// A gap of the kind `code`.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self {
            code: code.to_owned(),
            message: message.into(),
        }
    }

    #[doc(hidden)]
    pub fn of(code: GapCode, message: impl Into<String>) -> Self {
        Self::new(code.into(), message)
    }

    /// Its code, unless a later release wrote one that this release does not know.
    #[doc(hidden)]
    pub fn known_code(&self) -> Option<GapCode> {
        self.code.parse().ok()
    }
}

/// A kind of gap. Its name is public API, and the enum is not.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum GapCode {
    TruncatedReport,
    BrokenReport,
    BrokenCoverage,
    BrokenMetrics,
    LinterFailed,
    HiddenFailures,
    MissingCases,
    RunnerError,
    StoppedEarly,
    UnreadReport,
    UnexplainedFailure,
    ReportsDisagree,
    EmptyRun,
    NothingRan,
    NothingCollected,
    Cancelled,
    TimedOut,
    Interrupted,
    InterruptedCase,
    StepNotReported,
    InputsChanged,
    CommandNotStarted,
    Blocked,
    SetupFailed,
    IncompleteCopy,
    BaseLoadedHead,
    SharedServer,
    MissingAttachment,
    UnreadableFile,
    Symlink,
    SpecialFile,
    FileChanged,
    WithheldSecret,
    WithheldReport,
    MissingSide,
    MissingCheck,
    MissingShard,
    MixedShards,
    NotRun,
    MissingReport,
    MissingCoverage,
    MissingMetrics,
    MissingLints,
    UndecodableImage,
    LimitExceeded,
}

/// What a gap says of the tests of its run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Doubt {
    /// Tests may be absent, and one of them may have failed.
    LostCasesMayFail,
    /// Every test is listed, and one may have failed without showing it.
    HiddenFailure,
    /// Tests may be absent. The run's status does not rest on this gap.
    LostCases,
    /// The gap alone casts no doubt on the list of tests.
    None,
}

impl GapCode {
    /// Whether a failure may hide behind it. A run with such a gap has not passed.
    pub fn may_hide_failure(self) -> bool {
        matches!(self.doubt(), Doubt::LostCasesMayFail | Doubt::HiddenFailure)
    }

    /// Whether its run may have had tests that it does not list.
    pub fn loses_cases(self) -> bool {
        matches!(self.doubt(), Doubt::LostCasesMayFail | Doubt::LostCases)
    }

    /// Whether the check never got going, so that its run says nothing of the commit.
    pub fn means_never_started(self) -> bool {
        matches!(
            self,
            Self::SetupFailed | Self::CommandNotStarted | Self::NothingCollected
        )
    }

    /// Findings rest on this, so the answer for a released code is part of every released method.
    fn doubt(self) -> Doubt {
        match self {
            Self::TruncatedReport
            | Self::BrokenReport
            | Self::MissingCases
            | Self::RunnerError
            | Self::StoppedEarly
            | Self::UnreadReport
            | Self::WithheldReport
            | Self::LimitExceeded => Doubt::LostCasesMayFail,
            Self::HiddenFailures
            | Self::ReportsDisagree
            | Self::BrokenMetrics
            | Self::LinterFailed => Doubt::HiddenFailure,
            Self::EmptyRun | Self::NothingCollected | Self::UnexplainedFailure => Doubt::LostCases,
            Self::BrokenCoverage
            | Self::NothingRan
            | Self::Cancelled
            | Self::TimedOut
            | Self::Interrupted
            | Self::InterruptedCase
            | Self::StepNotReported
            | Self::InputsChanged
            | Self::CommandNotStarted
            | Self::Blocked
            | Self::SetupFailed
            | Self::IncompleteCopy
            | Self::BaseLoadedHead
            | Self::SharedServer
            | Self::MissingAttachment
            | Self::UnreadableFile
            | Self::Symlink
            | Self::SpecialFile
            | Self::FileChanged
            | Self::WithheldSecret
            | Self::MissingSide
            | Self::MissingCheck
            | Self::MissingShard
            | Self::MixedShards
            | Self::NotRun
            | Self::MissingReport
            | Self::MissingCoverage
            | Self::MissingMetrics
            | Self::MissingLints
            | Self::UndecodableImage => Doubt::None,
        }
    }
}
