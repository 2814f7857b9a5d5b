//! Which flows join a plan, and which clash.

use std::sync::Arc;

use exhibit_capture::{Flow, FlowDeclaration, Flows};

use super::{FlowBase, Known, files};
use crate::Result;
use crate::collections::Storage;

impl FlowBase<'_> {
    /// It asks no remote. Whatever is wrong with them stops a plan, and nothing else.
    pub(crate) fn load(&self) -> Result<Flows> {
        let mut flows = Flows::default();
        let all = match self.all() {
            Ok(all) => all,
            Err(crate::Error::Capture(unreadable)) => {
                flows.clash = Some(unreadable.to_string());
                Vec::new()
            }
            Err(error) => return Err(error),
        };
        for known in &all {
            let now = known.now();
            if let Some(reason) = self.reason_to_leave_out(known)? {
                flows.left_out.insert(now.slug, reason);
                continue;
            }
            if now.retired {
                continue;
            }
            let declaration = match FlowDeclaration::parse(&now.source) {
                Ok(declaration) if files::is_slug(&now.slug) => declaration,
                parsed => {
                    let fault = parsed
                        .err()
                        .map_or("its name must be of a-z, 0-9 and hyphens".into(), |error| {
                            error.to_string()
                        });
                    flows.clash = Some(format!("the flow `{}` ({}): {fault}", now.slug, known.id));
                    continue;
                }
            };
            let flow = Flow {
                id: known.id,
                version: known.version_with(&now.source),
                pin: known.head().map_or(0, |head| head.number),
                slug: now.slug,
                name: now.name,
                source: now.source,
                declaration,
            };
            if let Some(clash) = clash_of(known, &flow, &flows.runnable) {
                flows.clash = Some(clash);
                continue;
            }
            flows.runnable.push(Arc::new(flow));
        }
        Ok(flows)
    }

    fn reason_to_leave_out(&self, known: &Known) -> Result<Option<String>> {
        let now = known.now();
        if now.retired {
            return Ok(None);
        }
        if now.storage == Storage::Repository && known.file.is_none() {
            return Ok(Some(
                "the repository keeps it, and this checkout lacks its file".into(),
            ));
        }
        if !self.is_trusted(known, &now.source)? {
            let (id, version) = (
                known.id.short(),
                known.version_with(&now.source).unwrap_or(now.version),
            );
            return Ok(Some(format!(
                "it is not trusted until a person runs `exhibit flows trust {id} --version {version}`"
            )));
        }
        Ok(None)
    }
}

fn clash_of(known: &Known, flow: &Flow, others: &[Arc<Flow>]) -> Option<String> {
    if let Some(file) = &known.file
        && known.ruling_file().is_none()
        && known.version_with(&file.source).is_none()
    {
        return Some(format!(
            "the knowledge base keeps the flow `{}` ({}), and its copy `{}` has other text; save that text as a version, or delete the file",
            flow.name, flow.id, file.path
        ));
    }
    let other = others.iter().find(|other| {
        other.slug == flow.slug
            || other.name.eq_ignore_ascii_case(&flow.name)
            || other.id == flow.id
    })?;
    Some(format!(
        "the flows `{}` ({}) and `{}` ({}) have one name; rename or retire one",
        other.name, other.id, flow.name, flow.id
    ))
}
