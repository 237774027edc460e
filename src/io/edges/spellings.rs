//! The distinct ends of a table as they are written, and whether they are numbers or names.

use std::collections::HashMap;

use super::ids::{id, is_failed_number};
use super::{EdgeTableOptions, offer_names};
use crate::error::{Result, collected, filled, reserve};
use crate::io::quoted;
use crate::io::source::Origin;

/// Distinct and sorted.
pub(crate) enum Vertices {
    Ids(Vec<i64>),
    Names(Vec<String>),
}

impl Vertices {
    pub fn len(&self) -> usize {
        match self {
            Self::Ids(ids) => ids.len(),
            Self::Names(names) => names.len(),
        }
    }
}

/// Distinct ends, each with its number in the order of arrival and its first line.
#[derive(Default)]
pub(super) struct Spellings(pub HashMap<Box<[u8]>, (i32, u64)>);

impl Spellings {
    /// The vertices, and the place among them of each spelling by its number. Without `options`, they
    /// must be all numbers or all names.
    pub fn sort(
        self,
        origin: &Origin,
        options: Option<&EdgeTableOptions<'_>>,
    ) -> Result<(Vertices, Vec<i32>)> {
        if options.is_some_and(|options| options.named_vertices) {
            return self.as_names(origin);
        }
        let others = self.0.iter().filter(|(text, _)| id(text).is_none());
        let Some((first, &(_, line))) = others.clone().min_by_key(|(_, (number, _))| number) else {
            return self.as_ids(origin);
        };
        let doubt = if others.clone().all(|(text, _)| is_failed_number(text)) {
            "and may be a missing or damaged one"
        } else if options.is_none() && others.count() < self.0.len() {
            "but others are"
        } else {
            return self.as_names(origin);
        };
        let problem = format!(
            "the vertex {} is not a 64-bit integer, {doubt}; {}",
            quoted(first),
            offer_names(origin.names)
        );
        Err(origin.invalid(Some(line), problem))
    }

    fn as_ids(&self, origin: &Origin) -> Result<(Vertices, Vec<i32>)> {
        let twins = self.0.iter().filter(|(text, _)| {
            let bare = &text[text.iter().take_while(|&&byte| byte == b'0').count()..];
            bare.len() < text.len() && self.0.contains_key(bare)
        });
        if let Some((text, &(_, line))) = twins.min_by_key(|(_, (number, _))| number) {
            let problem = format!(
                "the vertex {} also appears without its leading zeros; {}",
                quoted(text),
                offer_names(origin.names)
            );
            return Err(origin.invalid(Some(line), problem));
        }
        let mut places = filled(0, self.0.len())?;
        let mut ids = collected(self.0.keys().map(|text| id(text).unwrap_or_default()))?;
        ids.sort_unstable();
        ids.dedup();
        for (text, &(number, _)) in &self.0 {
            let own = id(text);
            places[number as usize] = ids.partition_point(|&other| Some(other) < own) as i32;
        }
        Ok((Vertices::Ids(ids), places))
    }

    fn as_names(&self, origin: &Origin) -> Result<(Vertices, Vec<i32>)> {
        let mut places = filled(0, self.0.len())?;
        let mut sorted = collected(self.0.iter())?;
        sorted.sort_unstable();
        let mut names = Vec::new();
        reserve(&mut names, sorted.len())?;
        for (text, &(number, line)) in sorted {
            places[number as usize] = names.len() as i32;
            let name = str::from_utf8(text).map_err(|_| {
                origin.invalid(
                    Some(line),
                    format!(
                        "the name {} is not UTF-8; save the file as that",
                        quoted(text)
                    ),
                )
            })?;
            names.push(name.to_owned());
        }
        Ok((Vertices::Names(names), places))
    }
}
