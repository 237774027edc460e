//! The options of a product.

use interoptopus::ffi;

use super::arguments::{Output, choice, is_start_of, size, sized_struct};
use super::guard::{Outcome, guard};
use super::segments::AshlarLightKernel;
use crate::error::{Error, Result};
use crate::ops::spmv::{
    BlockScanAlgorithm, CacheLoadModifier, MergePathPolicy, Operation, SpmvAlgorithm, SpmvOptions,
};

/// Operation: the matrix as it is.
pub const ASHLAR_OPERATION_NONE: i32 = 0;
/// Operation: the transpose.
pub const ASHLAR_OPERATION_TRANSPOSE: i32 = 1;
/// Operation: the conjugate transpose.
pub const ASHLAR_OPERATION_CONJUGATE_TRANSPOSE: i32 = 2;

/// Algorithm: chosen from the matrix's statistics, unless a policy or a light kernel is given.
pub const ASHLAR_SPMV_AUTO: i32 = 0;
/// Algorithm: equal stretches of the merge path, for 1x1 blocks.
pub const ASHLAR_SPMV_MERGE_PATH: i32 = 1;
/// Algorithm: a group of threads on each row, for 1x1 blocks.
pub const ASHLAR_SPMV_LIGHT: i32 = 2;

/// Load: a plain one.
pub const ASHLAR_LOAD_DEFAULT: i32 = 0;
/// Load: ld.ca.
pub const ASHLAR_LOAD_CA: i32 = 1;
/// Load: ld.cg.
pub const ASHLAR_LOAD_CG: i32 = 2;
/// Load: ld.cs.
pub const ASHLAR_LOAD_CS: i32 = 3;
/// Load: ld.cv.
pub const ASHLAR_LOAD_CV: i32 = 4;
/// Load: ld.global.nc.
pub const ASHLAR_LOAD_LDG: i32 = 5;
/// Load: ld.volatile.
pub const ASHLAR_LOAD_VOLATILE: i32 = 6;

/// Scan: one warp scans strips in shared memory.
pub const ASHLAR_SCAN_RAKING: i32 = 0;
/// Scan: the same, with the strips kept in registers.
pub const ASHLAR_SCAN_RAKING_MEMOIZE: i32 = 1;
/// Scan: each warp scans, then adds earlier warps' totals.
pub const ASHLAR_SCAN_WARP_SCANS: i32 = 2;

/// The parameters of the merge-path kernel. Start from `ashlar_merge_path_policy_default`. That,
/// and the same with 64 x 5 tiles, are built in; others need NVRTC on a GPU.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarMergePathPolicy {
    /// A multiple of 32, up to 1,024.
    pub block_threads: i32,
    /// From 1 to 64.
    pub items_per_thread: i32,
    /// Nonzero: threads read entries as they walk. Zero: products are staged in shared memory.
    pub direct_load_nonzeros: i32,
    /// An ASHLAR_SCAN_ constant.
    pub scan_algorithm: i32,
    /// This and the rest are ASHLAR_LOAD_ constants.
    pub row_offsets_search_load_modifier: i32,
    pub row_offsets_load_modifier: i32,
    pub column_indices_load_modifier: i32,
    pub values_load_modifier: i32,
    pub vector_values_load_modifier: i32,
}

/// How a plan is to multiply. Zero it, set `struct_size` to its sizeof, then set fields.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarSpmvOptions {
    pub struct_size: u64,
    /// An ASHLAR_OPERATION_ constant.
    pub operation: i32,
    /// An ASHLAR_SPMV_ constant.
    pub algorithm: i32,
    /// Nonzero keeps the plan from making a lossless copy that is faster to multiply.
    pub no_repack: i32,
    /// Nonzero makes the automatic choice time its candidates. Two such plans may differ in the
    /// last bits.
    pub measure: i32,
    /// For the merge path; null for the default.
    pub policy: *const AshlarMergePathPolicy,
    /// For the light kernel; null for the default. An automatic mapping is fitted to the matrix.
    pub light_kernel: *const AshlarLightKernel,
}

/// The options of a plan, with a declaration of symmetry. Set `options.struct_size` to the size of
/// this whole struct, and pass the address of `options`.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarSymmetricSpmvOptions {
    pub options: AshlarSpmvOptions,
    /// Nonzero vouches that the matrix is symmetric, or Hermitian if it is complex, at least to
    /// rounding. Both triangles are stored, and the plan may read either.
    pub symmetric: i64,
}

pub(super) fn operation(code: i32) -> Result<Operation> {
    choice(
        "operation",
        code,
        "ASHLAR_OPERATION_",
        &[
            Operation::None,
            Operation::Transpose,
            Operation::ConjugateTranspose,
        ],
    )
}

impl AshlarMergePathPolicy {
    fn checked(self) -> Result<MergePathPolicy> {
        use BlockScanAlgorithm::*;
        use CacheLoadModifier::*;
        let load = |parameter, code| {
            choice(
                parameter,
                code,
                "ASHLAR_LOAD_",
                &[Default, Ca, Cg, Cs, Cv, Ldg, Volatile],
            )
        };
        Ok(MergePathPolicy {
            block_threads: size("block_threads", self.block_threads.into())?,
            items_per_thread: size("items_per_thread", self.items_per_thread.into())?,
            direct_load_nonzeros: self.direct_load_nonzeros != 0,
            scan_algorithm: choice(
                "scan_algorithm",
                self.scan_algorithm,
                "ASHLAR_SCAN_",
                &[Raking, RakingMemoize, WarpScans],
            )?,
            row_offsets_search_load_modifier: load(
                "row_offsets_search_load_modifier",
                self.row_offsets_search_load_modifier,
            )?,
            row_offsets_load_modifier: load(
                "row_offsets_load_modifier",
                self.row_offsets_load_modifier,
            )?,
            column_indices_load_modifier: load(
                "column_indices_load_modifier",
                self.column_indices_load_modifier,
            )?,
            values_load_modifier: load("values_load_modifier", self.values_load_modifier)?,
            vector_values_load_modifier: load(
                "vector_values_load_modifier",
                self.vector_values_load_modifier,
            )?,
        })
    }
}

impl AshlarSpmvOptions {
    pub(super) unsafe fn read(options: *const Self) -> Outcome<SpmvOptions> {
        let declares = unsafe { is_start_of::<AshlarSymmetricSpmvOptions>(options.cast()) };
        let AshlarSymmetricSpmvOptions { options, symmetric } = match declares {
            true => unsafe { sized_struct("options", options.cast()) }?,
            false => AshlarSymmetricSpmvOptions {
                options: unsafe { sized_struct("options", options) }?,
                symmetric: 0,
            },
        };
        let policy = unsafe { options.policy.as_ref() }
            .map(|policy| policy.checked())
            .transpose()?;
        let light = unsafe { options.light_kernel.as_ref() }
            .map(|kernel| kernel.checked())
            .transpose()?;
        let named = choice(
            "algorithm",
            options.algorithm,
            "ASHLAR_SPMV_",
            &[ASHLAR_SPMV_AUTO, ASHLAR_SPMV_MERGE_PATH, ASHLAR_SPMV_LIGHT],
        )?;
        let algorithm = match (
            named == ASHLAR_SPMV_MERGE_PATH || policy.is_some(),
            named == ASHLAR_SPMV_LIGHT || light.is_some(),
        ) {
            (false, false) => SpmvAlgorithm::Auto,
            (true, false) => SpmvAlgorithm::MergePath(policy.unwrap_or_default()),
            (false, true) => SpmvAlgorithm::Light(light.unwrap_or_default()),
            (true, true) => {
                return Err(Error::argument(
                    "options",
                    "asks for both the merge path and the light kernel",
                )
                .into());
            }
        };
        Ok(SpmvOptions {
            algorithm,
            operation: operation(options.operation)?,
            repack: options.no_repack == 0,
            measure: options.measure != 0,
            symmetric: symmetric != 0,
        })
    }
}

/// Gives the default policy: 128 x 7 steps, staged, with warp scans and plain loads.
#[ffi]
pub unsafe fn ashlar_merge_path_policy_default(policy: *mut AshlarMergePathPolicy) -> i32 {
    guard(|| {
        let default = MergePathPolicy::default();
        unsafe { Output::new("policy", policy) }?.set(AshlarMergePathPolicy {
            block_threads: default.block_threads as i32,
            items_per_thread: default.items_per_thread as i32,
            direct_load_nonzeros: default.direct_load_nonzeros.into(),
            scan_algorithm: default.scan_algorithm as i32,
            row_offsets_search_load_modifier: default.row_offsets_search_load_modifier as i32,
            row_offsets_load_modifier: default.row_offsets_load_modifier as i32,
            column_indices_load_modifier: default.column_indices_load_modifier as i32,
            values_load_modifier: default.values_load_modifier as i32,
            vector_values_load_modifier: default.vector_values_load_modifier as i32,
        })
    })
}
