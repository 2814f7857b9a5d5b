//! What a run may hold. Each limit lies far above what real suites bring.

/// The most of something that is read. It is also the error when there is more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub name: &'static str,
    pub most: usize,
}

pub const CASES: Limit = Limit {
    name: "cases",
    most: 1_000_000,
};
pub const ORIGINALS: Limit = Limit {
    name: "originals",
    most: 1_000_000,
};
pub const DEPTH: Limit = Limit {
    name: "nesting_depth",
    most: 256,
};
pub const XML_ELEMENTS: Limit = Limit {
    name: "xml_elements",
    most: 20_000_000,
};

/// A report is parsed in memory. A larger one is still kept as an original, with a gap.
pub const REPORT_BYTES: Limit = Limit {
    name: "report_bytes",
    most: 1 << 30,
};

impl Limit {
    pub fn check(self, count: usize) -> Result<(), Self> {
        if count > self.most { Err(self) } else { Ok(()) }
    }
}
