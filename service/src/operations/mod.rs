//! The operations, and the table of them.

mod agents;
mod annotate;
mod approve;
mod baseline;
mod checks;
mod collections;
mod compare;
mod cross;
mod drafts;
mod export;
mod flows;
mod history;
mod job;
mod keys;
mod knowledge;
mod me;
mod originals;
mod page;
mod picture;
mod post;
mod project;
mod publications;
mod readiness;
mod record;
mod refresh;
mod remote;
mod reviews;
mod runs;
mod search;
mod share;
mod show;
mod store;
mod trace;
mod uploads;
mod verify;

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator, json_schema};

pub use {
    agents::*, annotate::*, approve::*, baseline::*, checks::*, collections::*, compare::*,
    cross::*, drafts::*, export::*, flows::*, history::*, job::*, keys::*, knowledge::*, me::*,
    originals::*, page::*, picture::*, post::*, project::*, publications::*, readiness::*,
    record::*, refresh::*, remote::*, reviews::*, runs::*, search::*, share::*, show::*, store::*,
    trace::*, uploads::*, verify::*,
};

use crate::{Access, Operation};

/// Every operation. One that is missing here still works, and has no schema.
pub const OPERATIONS: &[Entry] = &[
    entry::<Annotate>(),
    entry::<Apply>(),
    entry::<Approve>(),
    entry::<Cancel>(),
    entry::<CheckBaseline>(),
    entry::<CheckReadiness>(),
    entry::<CheckStore>(),
    entry::<CollectGarbage>(),
    entry::<Compare>(),
    entry::<CompareCoverage>(),
    entry::<CopyOriginal>(),
    entry::<CreateCollection>(),
    entry::<CreateDraft>(),
    entry::<CreateFlow>(),
    entry::<Cross>(),
    entry::<DeleteUpload>(),
    entry::<DescribeProject>(),
    entry::<DiffDraft>(),
    entry::<DiscardDraft>(),
    entry::<EditDraft>(),
    entry::<Export>(),
    entry::<FindLines>(),
    entry::<Forget>(),
    entry::<FreezeKnowledge>(),
    entry::<GetApplication>(),
    entry::<GetApprovals>(),
    entry::<GetHeading>(),
    entry::<GetJob>(),
    entry::<GetMe>(),
    entry::<GetPublication>(),
    entry::<GetReview>(),
    entry::<GetReviewSource>(),
    entry::<GetRootOperation>(),
    entry::<GetRun>(),
    entry::<Init>(),
    entry::<InitAgents>(),
    entry::<IsStale>(),
    entry::<LinkOriginal>(),
    entry::<ListBaselines>(),
    entry::<ListCollections>(),
    entry::<ListDrafts>(),
    entry::<ListFlows>(),
    entry::<ListOriginals>(),
    entry::<ListRemote>(),
    entry::<ListReviews>(),
    entry::<ListRuns>(),
    entry::<MeasureRemote>(),
    entry::<MoveBaseline>(),
    entry::<MoveFlow>(),
    entry::<NewKey>(),
    entry::<OfferRecord>(),
    entry::<OpenDiff>(),
    entry::<OpenMedia>(),
    entry::<OpenOriginal>(),
    entry::<Pack>(),
    entry::<PerformJob>(),
    entry::<PlanChecks>(),
    entry::<Post>(),
    entry::<PrepareComment>(),
    entry::<PrepareEdit>(),
    entry::<PrepareRefresh>(),
    entry::<PublishDraft>(),
    entry::<PublishReservation>(),
    entry::<PublishSelection>(),
    entry::<Pull>(),
    entry::<Push>(),
    entry::<QueryHistory>(),
    entry::<ReadChangePicture>(),
    entry::<ReadDiff>(),
    entry::<ReadFlow>(),
    entry::<ReadKnowledge>(),
    entry::<ReadPage>(),
    entry::<ReadPicture>(),
    entry::<ReadRemote>(),
    entry::<ReadTrace>(),
    entry::<Record>(),
    entry::<RehearseSelection>(),
    entry::<Reindex>(),
    entry::<RenderPage>(),
    entry::<Reserve>(),
    entry::<ReviewBranch>(),
    entry::<RunCommand>(),
    entry::<SaveFlow>(),
    entry::<SearchKnowledge>(),
    entry::<SearchOriginals>(),
    entry::<SelectCollection>(),
    entry::<SelectRoot>(),
    entry::<SetStorage>(),
    entry::<Show>(),
    entry::<StartJob>(),
    entry::<StartParcel>(),
    entry::<StoreStatus>(),
    entry::<Taint>(),
    entry::<TakeParcel>(),
    entry::<TrustFlow>(),
    entry::<Unpack>(),
    entry::<UploadPage>(),
    entry::<Verify>(),
    entry::<VerifyUpload>(),
];

/// What is known of an operation without its type.
pub struct Entry {
    pub name: &'static str,
    pub access: Access,
    request: fn(&mut SchemaGenerator) -> Schema,
    reply: fn(&mut SchemaGenerator) -> Schema,
}

const fn entry<O: Operation>() -> Entry {
    Entry {
        name: O::NAME,
        access: O::ACCESS,
        request: SchemaGenerator::subschema_for::<O>,
        reply: SchemaGenerator::subschema_for::<O::Reply>,
    }
}

/// One JSON Schema, whose `properties` have the request and the reply of each operation.
pub fn schema() -> Schema {
    let mut generator = SchemaSettings::draft2020_12()
        .for_serialize()
        .into_generator();
    let mut operations = BTreeMap::new();
    for entry in OPERATIONS {
        let request = (entry.request)(&mut generator);
        let reply = (entry.reply)(&mut generator);
        let both = json_schema!({
            "x-access": entry.access,
            "properties": {"request": request, "reply": reply},
        });
        operations.insert(entry.name, both);
    }
    json_schema!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "description": "The operations of `exhibit`. A command's `--json` is its operation's reply, with `ok`. The requests are internal.",
        "properties": operations,
        "$defs": generator.take_definitions(true),
    })
}
