//! How near each other a mesh's neighbours lie in memory, and how to bring them nearer. All of it
//! depends on the pattern alone.

mod groups;
mod nodes;
mod renumbering;
mod scatter;

pub(super) use groups::{GroupSize, Groups};
pub(super) use nodes::{HostRow, Nodes};
pub(crate) use renumbering::Renumbering;
pub(super) use scatter::scatter;
