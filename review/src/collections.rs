//! A project's name and settings, and a checkout's choice of a project.

use std::path::Path;

use exhibit_capture::{Collection, RecordKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::heads::{Heads, Value, Version};
use crate::{Error, Result};

/// The heads of all collections lie under this, which no collection can be called.
pub(crate) const ALL_PROJECTS: &str = "";
const MAX_NAME_BYTES: usize = 200;

/// Where a flow is kept.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Storage {
    #[default]
    KnowledgeBase,
    Repository,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    name: String,
    storage: Storage,
}

impl Value for Settings {
    const KIND: RecordKind = RecordKind::Collection;
    const IS_SHARED: bool = true;
}

#[derive(Clone, Serialize, Deserialize)]
struct Choice(Collection);

impl Value for Choice {
    const KIND: RecordKind = RecordKind::CollectionChoice;
    const IS_SHARED: bool = false;
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct CollectionSummary {
    pub collection_id: Collection,
    pub name: String,
    /// Where its new flows are kept.
    pub storage: Storage,
}

impl CollectionSummary {
    /// That of a project which was never created, and is one all the same.
    pub fn implied(collection_id: Collection) -> Self {
        Self {
            name: collection_id.to_string(),
            collection_id,
            storage: Storage::default(),
        }
    }

    fn of(version: &Version<Settings>) -> Result<Self> {
        Ok(Self {
            collection_id: version.name.parse()?,
            name: version.value.name.clone(),
            storage: version.value.storage,
        })
    }
}

/// The collections of a store and its remote.
pub struct Collections<'a> {
    pub(crate) heads: Heads<'a>,
}

impl Collections<'_> {
    pub fn list(&self) -> Result<Vec<CollectionSummary>> {
        self.heads.pull::<Settings>()?;
        self.known()
    }

    fn known(&self) -> Result<Vec<CollectionSummary>> {
        let all = self.heads.all::<Settings>()?;
        all.values()
            .filter_map(|versions| versions.last())
            .map(CollectionSummary::of)
            .collect()
    }

    /// The collection with this id or name, if one was created.
    pub fn find(&self, given: &str) -> Result<Option<CollectionSummary>> {
        self.heads.pull::<Settings>()?;
        self.find_known(given)
    }

    /// As [`find`](Self::find), without asking the remote.
    pub fn find_known(&self, given: &str) -> Result<Option<CollectionSummary>> {
        let wanted = given.trim().to_lowercase();
        let mut named = Vec::new();
        for summary in self.known()? {
            if summary.collection_id.as_str() == wanted {
                return Ok(Some(summary));
            }
            if summary.name.to_lowercase() == wanted {
                named.push(summary);
            }
        }
        if let [one, other, ..] = &named[..] {
            let (one, other) = (&one.collection_id, &other.collection_id);
            return Err(Error::Conflict(format!(
                "`{one}` and `{other}` are both named `{given}`; give one of those ids"
            )));
        }
        Ok(named.pop())
    }

    /// Creating one again under the same name changes nothing.
    pub fn create(&self, id: &Collection, name: Option<&str>) -> Result<CollectionSummary> {
        let name = name.map(str::trim);
        if name.is_some_and(|name| {
            name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control)
        }) {
            return Err(Error::Invalid(format!(
                "a name must have 1 to {MAX_NAME_BYTES} bytes, and no control characters"
            )));
        }
        self.update(id, |settings| match name {
            Some(name) if settings.name != id.as_str() && settings.name != name => {
                Err(Error::Conflict(format!(
                    "the collection `{id}` exists, and is named `{}`",
                    settings.name
                )))
            }
            Some(name) => Ok(Settings {
                name: name.to_owned(),
                ..settings
            }),
            None => Ok(settings),
        })
    }

    /// It decides only where new flows are kept.
    pub fn set_storage(&self, id: &Collection, storage: Storage) -> Result<CollectionSummary> {
        self.update(id, |settings| {
            Ok(Settings {
                storage,
                ..settings
            })
        })
    }

    fn update(
        &self,
        id: &Collection,
        change: impl Fn(Settings) -> Result<Settings>,
    ) -> Result<CollectionSummary> {
        self.heads.pull::<Settings>()?;
        loop {
            let current = self.heads.current::<Settings>(id.as_str())?;
            let implied = Settings {
                name: id.to_string(),
                storage: Storage::default(),
            };
            let wanted = change(
                current
                    .as_ref()
                    .map_or(implied, |current| current.value.clone()),
            )?;
            let version = match current {
                Some(current) if current.value == wanted => Some(current),
                _ => self.heads.advance(id.as_str(), current.as_ref(), wanted)?,
            };
            if let Some(version) = version {
                return CollectionSummary::of(&version);
            }
        }
    }

    /// Has all that is done under `root` with this store belong to `collection`.
    pub fn choose(&self, root: &Path, collection: &Collection) -> Result<()> {
        let name = root.to_string_lossy();
        loop {
            let current = self.heads.current::<Choice>(&name)?;
            if self
                .heads
                .advance(&name, current.as_ref(), Choice(collection.clone()))?
                .is_some()
            {
                return Ok(());
            }
        }
    }

    pub fn has_choices(&self) -> Result<bool> {
        Ok(self.heads.store.count(&Choice::KIND.query())? > 0)
    }

    pub fn chosen(&self, root: &Path) -> Result<Option<Collection>> {
        Ok(self
            .heads
            .current::<Choice>(&root.to_string_lossy())?
            .map(|choice| choice.value.0))
    }
}
