//! The plain data that every other module shares. Nothing here reads or writes a store.

mod attachment;
mod calibration;
mod embedding_model;
mod filter;
mod fragment;
mod freshness;
mod ids;
mod marks;
mod metadata_filter;
pub(crate) mod presets;
mod provenance;
mod retro_line;
mod turn;
mod vector;
mod verdict_key;

pub(crate) use self::attachment::{
    ATTACHMENT_KEY_PREFIX, ATTACHMENT_TYPES, EXAMPLE, FEEDBACK, attachment_key, is_attachment_type,
    owner_of, split_attachment_key,
};
pub(crate) use self::calibration::{Calibration, SamplePair, Script};
pub(crate) use self::embedding_model::{ModelRecord, ModelSpec};
pub(crate) use self::filter::one_or_many;
pub use self::filter::{Filter, Target};
pub(crate) use self::fragment::{DEFAULT_TYPE, DEFAULT_WEIGHT, new_id};
pub use self::fragment::{FileRef, Fragment, Metadata, Source, Status};
pub use self::freshness::Freshness;
pub use self::ids::GLOBAL;
pub(crate) use self::ids::{
    ModelId, ProjectId, Row, id_of, memories_marker, peer_marker, project_marker, session_marker,
};
pub(crate) use self::marks::{DELETED_MARK, MASK_MARK, marks_in};
pub(crate) use self::metadata_filter::MetadataFilter;
#[cfg(feature = "postgres")]
pub(crate) use self::metadata_filter::{DECIMAL, FieldTest};
pub(crate) use self::provenance::{
    BY_LLM, CLOSED_AT, CLOSED_IN, CONCLUSION, CONTRADICTION, DERIVED, DERIVED_KEY_PREFIX,
    FILE_PREFIX, FOUND, GITHUB, GITHUB_THREAD, LEARNED, MAY_REPLACE_TAG, OUTSIDER_TAG, QUOTED,
    REFLECTION, closed_in, is_file_note, may_replace_ids, proposal_of, quoted_words, summary_key,
};
pub(crate) use self::provenance::{MIRROR, REMOVED, is_mirrored};
pub(crate) use self::retro_line::{Line, Section, merge_lines};
pub use self::turn::{Role, Turn};
pub(crate) use self::vector::{Direction, QueryVector, Vectors, dot, has_direction, normalise};
pub(crate) use self::verdict_key::{NO_CODE, Place, code_key, is_glob, verdict_keys};
