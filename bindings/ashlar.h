/* Ashlar: sparse linear algebra on the GPU and the CPU. MIT licence.
 * Generated from src/ffi by `scripts/bindings`. Do not edit.
 *
 * Rules that every function follows:
 * - It returns ASHLAR_OK or an ASHLAR_ERROR_ status. After an error its outputs are untouched, and
 *   ashlar_last_error describes the cause.
 * - It may be called from any thread, and leaves the thread's current CUDA context as it was.
 * - A pointer must not be null unless its comment allows it, and must be valid for the stated length.
 * - A handle that it gives is the caller's to destroy. Handles may be destroyed in any order: an object
 *   keeps alive what it was made from. Destroying null does nothing; a destroyed handle is an error.
 * - A string that it gives is UTF-8, and lasts until the thread next asks for a string.
 * - Calls on a buffer take effect in the order they were made, whichever streams they name.
 */

#ifndef ASHLAR_H
#define ASHLAR_H

#include <stdint.h>

/**
 * Status: the call succeeded.
 */
#define ASHLAR_OK 0

/**
 * Status: a pointer or handle that is needed is null.
 */
#define ASHLAR_ERROR_NULL 1

/**
 * Status: a number is outside what its parameter allows.
 */
#define ASHLAR_ERROR_OUT_OF_RANGE 2

/**
 * Status: an argument is too short, of another type or device, or overlaps another.
 */
#define ASHLAR_ERROR_INVALID_ARGUMENT 3

/**
 * Status: a handle has been destroyed, or never was one.
 */
#define ASHLAR_ERROR_DESTROYED 4

/**
 * Status: a matrix's offsets or columns are malformed.
 */
#define ASHLAR_ERROR_INVALID_MATRIX 5

/**
 * Status: a file's contents are malformed.
 */
#define ASHLAR_ERROR_INVALID_FILE 6

/**
 * Status: a file does not exist.
 */
#define ASHLAR_ERROR_FILE_NOT_FOUND 7

/**
 * Status: a file or a stream could not be opened, read or written.
 */
#define ASHLAR_ERROR_IO 8

/**
 * Status: memory ran out. The device stays usable.
 */
#define ASHLAR_ERROR_OUT_OF_MEMORY 9

/**
 * Status: the device does not exist or cannot be used.
 */
#define ASHLAR_ERROR_NO_DEVICE 10

/**
 * Status: the CUDA driver reported a failure.
 */
#define ASHLAR_ERROR_CUDA 11

/**
 * Status: no kernel suits this GPU, and none could be compiled.
 */
#define ASHLAR_ERROR_NO_KERNEL 12

/**
 * Status: a launch grid cannot be formed.
 */
#define ASHLAR_ERROR_INVALID_GRID 13

/**
 * Status: the library does not do this.
 */
#define ASHLAR_ERROR_UNSUPPORTED 14

/**
 * Status: the call is not allowed in the present state of a stream, event or plan.
 */
#define ASHLAR_ERROR_INVALID_OPERATION 15

/**
 * Status: a fault in the library itself.
 */
#define ASHLAR_ERROR_INTERNAL 16

/**
 * Status: the caller's CUDA source does not compile. The message holds the compiler's log.
 */
#define ASHLAR_ERROR_COMPILE 17

/**
 * Status: one of the caller's callbacks asked to stop.
 */
#define ASHLAR_ERROR_STOPPED 18

/**
 * Element type: float.
 */
#define ASHLAR_TYPE_F32 1

/**
 * Element type: double.
 */
#define ASHLAR_TYPE_F64 2

/**
 * Element type: two floats, the real part first.
 */
#define ASHLAR_TYPE_C32 3

/**
 * Element type: two doubles, the real part first.
 */
#define ASHLAR_TYPE_C64 4

/**
 * Element type: IEEE half precision.
 */
#define ASHLAR_TYPE_F16 5

/**
 * Element type: bfloat16.
 */
#define ASHLAR_TYPE_BF16 6

/**
 * Element type: int32_t, for offsets and column indices.
 */
#define ASHLAR_TYPE_I32 7

/**
 * Element type: int64_t.
 */
#define ASHLAR_TYPE_I64 8

/**
 * Element type: bytes.
 */
#define ASHLAR_TYPE_U8 9

/**
 * Device: the CPU. A GPU is named by its CUDA ordinal.
 */
#define ASHLAR_DEVICE_CPU -1

/**
 * Device: the one that `ashlar_device_preferred` gives.
 */
#define ASHLAR_DEVICE_PREFERRED -2

/**
 * Block order: row by row.
 */
#define ASHLAR_ROW_MAJOR 0

/**
 * Block order: column by column.
 */
#define ASHLAR_COLUMN_MAJOR 1

/**
 * Memory: from the default allocator.
 */
#define ASHLAR_MEMORY_DEFAULT 0

/**
 * Memory: from the library's own allocation, whatever the default allocator.
 */
#define ASHLAR_MEMORY_BUILTIN 1

/**
 * Memory: on the host, page-locked, for copies that do not hold the host up.
 */
#define ASHLAR_MEMORY_PINNED 2

/**
 * Memory: added to one of the others, it skips the zeroing, for a buffer that is written before it
 * is read.
 */
#define ASHLAR_MEMORY_UNINITIALIZED 256

/**
 * Buffer property: the number of elements.
 */
#define ASHLAR_BUFFER_LENGTH 1

/**
 * Buffer property: an ASHLAR_TYPE_ constant.
 */
#define ASHLAR_BUFFER_ELEMENT_TYPE 2

/**
 * Buffer property: the device.
 */
#define ASHLAR_BUFFER_DEVICE 3

/**
 * Buffer property: 1 if its address was handed out or its memory is foreign, else 0.
 */
#define ASHLAR_BUFFER_EXPOSED 4

/**
 * Format: compressed sparse rows, which is described as 1x1 blocks.
 */
#define ASHLAR_FORMAT_CSR 1

/**
 * Format: block compressed sparse rows.
 */
#define ASHLAR_FORMAT_BSR 2

/**
 * Format: compressed sparse columns.
 */
#define ASHLAR_FORMAT_CSC 3

/**
 * Format: a list of entries in any order.
 */
#define ASHLAR_FORMAT_COO 4

/**
 * Matrix property: an ASHLAR_FORMAT_ constant.
 */
#define ASHLAR_MATRIX_FORMAT 1

/**
 * Matrix property: an ASHLAR_TYPE_ constant.
 */
#define ASHLAR_MATRIX_ELEMENT_TYPE 2

/**
 * Matrix property: the device.
 */
#define ASHLAR_MATRIX_DEVICE 3

/**
 * Matrix property: the number of rows.
 */
#define ASHLAR_MATRIX_ROWS 4

/**
 * Matrix property: the number of columns.
 */
#define ASHLAR_MATRIX_COLS 5

/**
 * Matrix property: the number of stored values.
 */
#define ASHLAR_MATRIX_NNZ 6

/**
 * Matrix property: the number of block rows.
 */
#define ASHLAR_MATRIX_BLOCK_ROWS 7

/**
 * Matrix property: the number of block columns.
 */
#define ASHLAR_MATRIX_BLOCK_COLS 8

/**
 * Matrix property: the number of stored blocks.
 */
#define ASHLAR_MATRIX_BLOCK_NNZ 9

/**
 * Matrix property: the rows of one block.
 */
#define ASHLAR_MATRIX_ROW_BLOCK_DIM 10

/**
 * Matrix property: the columns of one block.
 */
#define ASHLAR_MATRIX_COL_BLOCK_DIM 11

/**
 * Matrix property: ASHLAR_ROW_MAJOR or ASHLAR_COLUMN_MAJOR.
 */
#define ASHLAR_MATRIX_BLOCK_ORDER 12

/**
 * Matrix property: 1 if any of its buffers is exposed, else 0.
 */
#define ASHLAR_MATRIX_EXPOSED 13

/**
 * Part of a matrix: where each block row starts among the stored blocks, and then their number.
 */
#define ASHLAR_PART_ROW_OFFSETS 1

/**
 * Part of a matrix: the block column of each stored block.
 */
#define ASHLAR_PART_COL_INDICES 2

/**
 * Part of a matrix: the stored values, block after block.
 */
#define ASHLAR_PART_VALUES 3

/**
 * Part of a CSC matrix: where each column starts among the entries, and then their number.
 */
#define ASHLAR_PART_COL_OFFSETS 4

/**
 * Part of a CSC or COO matrix: the row of each entry.
 */
#define ASHLAR_PART_ROW_INDICES 5

/**
 * Source flag: lift the default limit on a read's memory, which is 128 MiB and 256 bytes for each
 * byte of the file as it is stored.
 */
#define ASHLAR_SOURCE_TRUST_SIZES 1

/**
 * Source flag: messages name options as the .NET package spells them.
 */
#define ASHLAR_SOURCE_DOTNET_NAMES 256

/**
 * Edge format: BEL if the path ends in ".bel"; MATRIX_MARKET if there is a banner; GRAPH_CHALLENGE
 * if the path ends in ".tsv" and each line is two ids and a weight of 1; otherwise TEXT. Any
 * may be gzipped.
 */
#define ASHLAR_EDGES_AUTO 0

/**
 * Edge format: SNAP text or CSV, with the source and the target first unless a header names them
 * otherwise.
 */
#define ASHLAR_EDGES_TEXT 1

/**
 * Edge format: text with the target first and the source second.
 */
#define ASHLAR_EDGES_GRAPH_CHALLENGE 2

/**
 * Edge format: records of three little-endian 64-bit integers: the target, the source and a
 * weight.
 */
#define ASHLAR_EDGES_BEL 3

/**
 * Edge format: a square matrix, whose vertices count from 1.
 */
#define ASHLAR_EDGES_MATRIX_MARKET 4

/**
 * Header: it must be clear from the first lines whether there is one.
 */
#define ASHLAR_HEADER_UNSET 0

/**
 * Header: the first record names the columns.
 */
#define ASHLAR_HEADER_PRESENT 1

/**
 * Header: the first record is an edge.
 */
#define ASHLAR_HEADER_ABSENT 2

/**
 * Table flag: sources and targets are different things, even where their ids are equal.
 */
#define ASHLAR_TABLE_BIPARTITE 1

/**
 * Table flag: vertices are names even where they look like numbers, as "007" does.
 */
#define ASHLAR_TABLE_NAMED_VERTICES 2

/**
 * Table flag: weights have a decimal comma, and no point.
 */
#define ASHLAR_TABLE_DECIMAL_COMMA 4

/**
 * Matrix Market field: real or complex, as the element type is, in the fewest digits that read
 * back exactly.
 */
#define ASHLAR_FIELD_AUTO 0

/**
 * Matrix Market field: integers, which the values must be.
 */
#define ASHLAR_FIELD_INTEGER 1

/**
 * Matrix Market field: no values. Only for sparse matrices.
 */
#define ASHLAR_FIELD_PATTERN 2

/**
 * Matrix Market symmetry: none.
 */
#define ASHLAR_SYMMETRY_GENERAL 0

/**
 * Matrix Market symmetry: the matrix equals its transpose.
 */
#define ASHLAR_SYMMETRY_SYMMETRIC 1

/**
 * Matrix Market symmetry: the matrix is the negative of its transpose.
 */
#define ASHLAR_SYMMETRY_SKEW_SYMMETRIC 2

/**
 * Matrix Market symmetry: the matrix equals its conjugate transpose.
 */
#define ASHLAR_SYMMETRY_HERMITIAN 3

/**
 * Plan property: the memory that it holds beside the matrix.
 */
#define ASHLAR_PLAN_WORKSPACE_BYTES 1

/**
 * Plan property: 1 if any buffer of its matrix is exposed, else 0.
 */
#define ASHLAR_PLAN_MATRIX_EXPOSED 2

/**
 * Operation: the matrix as it is.
 */
#define ASHLAR_OPERATION_NONE 0

/**
 * Operation: the transpose.
 */
#define ASHLAR_OPERATION_TRANSPOSE 1

/**
 * Operation: the conjugate transpose.
 */
#define ASHLAR_OPERATION_CONJUGATE_TRANSPOSE 2

/**
 * Algorithm: chosen from the matrix's statistics, unless a policy or a light kernel is given.
 */
#define ASHLAR_SPMV_AUTO 0

/**
 * Algorithm: equal stretches of the merge path, for 1x1 blocks.
 */
#define ASHLAR_SPMV_MERGE_PATH 1

/**
 * Algorithm: a group of threads on each row, for 1x1 blocks.
 */
#define ASHLAR_SPMV_LIGHT 2

/**
 * Load: a plain one.
 */
#define ASHLAR_LOAD_DEFAULT 0

/**
 * Load: ld.ca.
 */
#define ASHLAR_LOAD_CA 1

/**
 * Load: ld.cg.
 */
#define ASHLAR_LOAD_CG 2

/**
 * Load: ld.cs.
 */
#define ASHLAR_LOAD_CS 3

/**
 * Load: ld.cv.
 */
#define ASHLAR_LOAD_CV 4

/**
 * Load: ld.global.nc.
 */
#define ASHLAR_LOAD_LDG 5

/**
 * Load: ld.volatile.
 */
#define ASHLAR_LOAD_VOLATILE 6

/**
 * Scan: one warp scans strips in shared memory.
 */
#define ASHLAR_SCAN_RAKING 0

/**
 * Scan: the same, with the strips kept in registers.
 */
#define ASHLAR_SCAN_RAKING_MEMOIZE 1

/**
 * Scan: each warp scans, then adds earlier warps' totals.
 */
#define ASHLAR_SCAN_WARP_SCANS 2

/**
 * Norm: the root of the sum of the squared moduli.
 */
#define ASHLAR_NORM_FROBENIUS 0

/**
 * Norm: the largest sum of the moduli in a column.
 */
#define ASHLAR_NORM_ONE 1

/**
 * Norm: the largest sum of the moduli in a row.
 */
#define ASHLAR_NORM_INFINITY 2

/**
 * Norm: the largest modulus.
 */
#define ASHLAR_NORM_MAX 3

/**
 * Mapping: the number of threads is kept.
 */
#define ASHLAR_MAPPING_CONSTANT 0

/**
 * Mapping: the least of 2, 4, 8, 16 and 32 threads that is at least the mean length, or else 32.
 */
#define ASHLAR_MAPPING_AUTOMATIC 1

/**
 * Mapping: the same rule, under the name that LightSpMV gave it.
 */
#define ASHLAR_MAPPING_AUTOMATIC_LIGHT_SPMV 2

/**
 * Reduction: the sum.
 */
#define ASHLAR_REDUCE_SUM 0

/**
 * Reduction: the product.
 */
#define ASHLAR_REDUCE_PRODUCT 1

/**
 * Reduction: the least, not for complex numbers.
 */
#define ASHLAR_REDUCE_MIN 2

/**
 * Reduction: the greatest, not for complex numbers.
 */
#define ASHLAR_REDUCE_MAX 3

/**
 * Reduction: the sum of magnitudes.
 */
#define ASHLAR_REDUCE_ABS_SUM 4

/**
 * Reduction: the greatest magnitude.
 */
#define ASHLAR_REDUCE_ABS_MAX 5

/**
 * Reduction: the sum of squared magnitudes.
 */
#define ASHLAR_REDUCE_SUM_OF_SQUARES 6

/**
 * The largest value that callbacks can reduce, in bytes.
 */
#define ASHLAR_MAX_VALUE_BYTES 64

/**
 * Structure: nothing is known. The whole matrix is read, whatever the view.
 */
#define ASHLAR_STRUCTURE_GENERAL 0

/**
 * Structure: it equals its transpose, even if it is complex.
 */
#define ASHLAR_STRUCTURE_SYMMETRIC 1

/**
 * Structure: it equals its conjugate transpose.
 */
#define ASHLAR_STRUCTURE_HERMITIAN 2

/**
 * Structure: symmetric and positive definite. For a complex matrix, whose real part is then
 * definite.
 */
#define ASHLAR_STRUCTURE_SYMMETRIC_POSITIVE_DEFINITE 3

/**
 * Structure: Hermitian and positive definite.
 */
#define ASHLAR_STRUCTURE_HERMITIAN_POSITIVE_DEFINITE 4

/**
 * View: all of the matrix is read, and must have the declared symmetry.
 */
#define ASHLAR_VIEW_FULL 0

/**
 * View: the diagonal and what lies below it.
 */
#define ASHLAR_VIEW_LOWER 1

/**
 * View: the diagonal and what lies above it.
 */
#define ASHLAR_VIEW_UPPER 2

/**
 * Reordering: nested dissection for large meshes. Other matrices get minimum degree, unless nested
 * dissection then proves better.
 */
#define ASHLAR_REORDERING_AUTO 0

/**
 * Reordering: COLAMD for LU, and minimum degree for symmetric factors.
 */
#define ASHLAR_REORDERING_COLAMD 1

/**
 * Reordering: approximate minimum degree.
 */
#define ASHLAR_REORDERING_MINIMUM_DEGREE 2

/**
 * Reordering: multilevel nested dissection.
 */
#define ASHLAR_REORDERING_NESTED_DISSECTION 3

/**
 * Phase of a direct solver: ordering, and finding the structure of the factors.
 */
#define ASHLAR_PHASE_ANALYSIS 0

/**
 * Phase of a direct solver: computing the factors. It starts again if the first pivots prove unstable.
 */
#define ASHLAR_PHASE_FACTORIZATION 1

/**
 * Eigenvalues: those furthest to the left.
 */
#define ASHLAR_EIGEN_LOWEST 0

/**
 * Eigenvalues: those furthest to the right. A mass must be definite.
 */
#define ASHLAR_EIGEN_HIGHEST 1

/**
 * Eigenvalues: those nearest to a shift. The operators must have been made from matrices.
 */
#define ASHLAR_EIGEN_NEAREST 2

/**
 * Method: restarted GMRES, for any matrix.
 */
#define ASHLAR_KRYLOV_GMRES 0

/**
 * Method: conjugate gradients, for a symmetric or Hermitian matrix that is definite.
 */
#define ASHLAR_KRYLOV_CG 1

/**
 * Method: BiCGStab, for any matrix. An iteration has two products.
 */
#define ASHLAR_KRYLOV_BICGSTAB 2

/**
 * Method: MINRES, for a symmetric or Hermitian matrix that need not be definite.
 */
#define ASHLAR_KRYLOV_MINRES 3

/**
 * Method: restarted GMRES for a preconditioner that varies, such as an inner solver.
 */
#define ASHLAR_KRYLOV_FLEXIBLE_GMRES 4

/**
 * Preconditioner: nothing.
 */
#define ASHLAR_PRECONDITIONER_NONE 0

/**
 * Preconditioner: the inverse of the diagonal.
 */
#define ASHLAR_PRECONDITIONER_JACOBI 1

/**
 * Preconditioner: the inverses of the diagonal blocks.
 */
#define ASHLAR_PRECONDITIONER_BLOCK_JACOBI 2

/**
 * Preconditioner: LU factors on the matrix's own pattern, by blocks if it has square ones.
 */
#define ASHLAR_PRECONDITIONER_ILU0 3

/**
 * Preconditioner: Cholesky factors on the pattern of a definite matrix, shifted as far as they need.
 */
#define ASHLAR_PRECONDITIONER_IC0 4

/**
 * Preconditioner: one cycle of algebraic multigrid, for a definite matrix or one of convection and
 * diffusion. It makes GMRES flexible.
 */
#define ASHLAR_PRECONDITIONER_MULTIGRID 5

/**
 * A solve's status: the exact residual meets a tolerance, to within a factor of two.
 */
#define ASHLAR_SOLVE_CONVERGED 0

/**
 * A solve's status: it has not stopped. Only reports of progress say this.
 */
#define ASHLAR_SOLVE_RUNNING 1

/**
 * A solve's status: it has taken the most iterations allowed.
 */
#define ASHLAR_SOLVE_ITERATION_LIMIT 2

/**
 * A solve's status: the method cannot go on, even after a restart. The matrix may be singular.
 */
#define ASHLAR_SOLVE_BREAKDOWN 3

/**
 * A solve's status: the method needs a definite matrix or preconditioner, and found that it is
 * not.
 */
#define ASHLAR_SOLVE_INDEFINITE 4

/**
 * A solve's status: the matrix, b or the first guess holds an infinity or a NaN. x is unchanged.
 */
#define ASHLAR_SOLVE_NOT_FINITE 5

/**
 * A solve's status: the residual has stopped improving.
 */
#define ASHLAR_SOLVE_STAGNATED 6

/**
 * Triangle: on and below the diagonal.
 */
#define ASHLAR_TRIANGLE_LOWER 0

/**
 * Triangle: on and above the diagonal.
 */
#define ASHLAR_TRIANGLE_UPPER 1

/**
 * Diagonal: the stored values.
 */
#define ASHLAR_DIAGONAL_NON_UNIT 0

/**
 * Diagonal: ones, whatever is stored.
 */
#define ASHLAR_DIAGONAL_UNIT 1

/**
 * Triangle algorithm: the fastest, which is ASHLAR_TRIANGLES_INTERSECTION.
 */
#define ASHLAR_TRIANGLES_AUTO 0

/**
 * Triangle algorithm: forms L L in batches of rows, where L is the lower triangle of the adjacency
 * matrix.
 */
#define ASHLAR_TRIANGLES_SPGEMM 1

/**
 * Triangle algorithm: forms L L only at the positions of L.
 */
#define ASHLAR_TRIANGLES_MASKED_SPGEMM 2

/**
 * Triangle algorithm: intersects the rows of L.
 */
#define ASHLAR_TRIANGLES_INTERSECTION 3

/**
 * Counter property: the number of triangles, which is counted each time.
 */
#define ASHLAR_COUNTER_TRIANGLES 1

/**
 * Counter property: the number of distinct edges that are no loops.
 */
#define ASHLAR_COUNTER_EDGES 2

/**
 * Counter property: the number of vertices.
 */
#define ASHLAR_COUNTER_VERTICES 3

/**
 * Vertex property: its id, as int64_t. The ids are sorted, and the other properties are in their
 * order.
 */
#define ASHLAR_VERTEX_ID 1

/**
 * Vertex property: its triangles, as int64_t.
 */
#define ASHLAR_VERTEX_TRIANGLES 2

/**
 * Vertex property: the share of the pairs of its neighbours that an edge joins, as double; 0 with
 * fewer than two.
 */
#define ASHLAR_VERTEX_CLUSTERING 3

/**
 * A source of memory for buffers.
 */
typedef struct AshlarAllocator AshlarAllocator;

/**
 * The pattern of a list of blocks, and where each goes in it. A triplet is a block row, a block
 * column and a block of values. Triplets come in any order; one with a negative index is skipped.
 */
typedef struct AshlarAssemblyPlan AshlarAssemblyPlan;

/**
 * An array of at least one element on a device. Its memory lives until its last handle, slice,
 * matrix and plan are destroyed and the work queued on it has finished.
 */
typedef struct AshlarBuffer AshlarBuffer;

/**
 * The processes that share a distributed matrix. All ranks must make the same calls on it, and on what
 * is made from it, in the same order. Such a call succeeds on all of them or fails on all, and the
 * message names the rank that was at fault. It can be used again after that.
 */
typedef struct AshlarCommunicator AshlarCommunicator;

/**
 * Solves A x = b by factorising A in double precision: on its GPU where that is faster, and else on the
 * host's threads. Each stage runs any earlier
 * one that is missing. The factors are a snapshot: they follow changes to the matrix only when it
 * is factorised again.
 */
typedef struct AshlarDirectSolver AshlarDirectSolver;

/**
 * Fixed unknowns of a matrix, whose values may change from one solve to the next.
 */
typedef struct AshlarDirichletConditions AshlarDirichletConditions;

/**
 * A square matrix, of which each rank owns a range of rows. The ranges follow the order of the ranks,
 * and may be empty. A rank holds the same range of every vector. With a `block_dim` above 1, offsets,
 * indices and `local_rows` count blocks, and each block's values are row-major. All arrays are the host's.
 */
typedef struct AshlarDistributedMatrix AshlarDistributedMatrix;

/**
 * The directed edges of a graph, on the host, with its vertices numbered in the order of their ids
 * or names. A bipartite graph has its sources first, and then its targets.
 */
typedef struct AshlarEdgeList AshlarEdgeList;

/**
 * A mark that a stream passes. One that was never recorded counts as passed.
 */
typedef struct AshlarEvent AshlarEvent;

/**
 * Solves A x = b by iteration. It renews itself when the library writes to the matrix, as a plan
 * does.
 */
typedef struct AshlarIterativeSolver AshlarIterativeSolver;

/**
 * A sparse matrix. It shares its buffers with the caller, who may rewrite them between calls.
 *
 * Creation checks sizes; the first use checks contents. Offsets start at 0, never decrease, and
 * end at the stored count. Columns count from 0, may be unsorted, and sum where they repeat.
 */
typedef struct AshlarMatrix AshlarMatrix;

/**
 * The pattern of alpha A + beta B, for terms whose values and factors change and whose patterns do
 * not.
 */
typedef struct AshlarMatrixSum AshlarMatrixSum;

/**
 * A multigrid hierarchy, for a definite matrix or one of convection and diffusion. It keeps its matrix
 * alive. It stays as it is when that gets new values, until it is refreshed.
 */
typedef struct AshlarMultigrid AshlarMultigrid;

/**
 * A linear map in single or double precision: a matrix, a callback, or the inverse that a solver
 * applies. It keeps alive what it was made from.
 */
typedef struct AshlarOperator AshlarOperator;

/**
 * A solve that has its place in program order. Later calls that conflict with it wait until it has
 * been run or destroyed, so the thread that is to run it must make none first.
 */
typedef struct AshlarQueuedSolve AshlarQueuedSolve;

/**
 * The pattern of A B, for factors whose values change and whose patterns do not.
 */
typedef struct AshlarSpgemmPlan AshlarSpgemmPlan;

/**
 * A matrix analysed once, for many products with dense matrices of any width. It follows the rules
 * of AshlarSpmvPlan, except that its workspace grows when a run needs more than any before it.
 * Such a run allocates, cannot be captured, and spoils graphs that were captured earlier.
 */
typedef struct AshlarSpmmPlan AshlarSpmmPlan;

/**
 * A matrix analysed once, for many products. It renews itself when the library writes to the
 * matrix. Its runs allocate nothing, never wait for a GPU, and can be captured into a CUDA
 * graph; the caller then orders replays, and keeps the plan unchanged and its buffers alive.
 */
typedef struct AshlarSpmvPlan AshlarSpmvPlan;

/**
 * A queue of work on one device. Wherever work is queued, null means the device's default stream.
 */
typedef struct AshlarStream AshlarStream;

/**
 * Counts the triangles of an undirected graph exactly, on one device. Edges may come in any order
 * and direction; loops and repeats are dropped. It takes a copy of them, and each new set replaces
 * the last. Every query runs the set-up if that is missing.
 */
typedef struct AshlarTriangleCounter AshlarTriangleCounter;

/**
 * An extent in three dimensions, x the fastest.
 */
typedef struct AshlarDim3 {
  uint32_t x;
  uint32_t y;
  uint32_t z;
} AshlarDim3;

/**
 * The shape of a kernel launch.
 */
typedef struct AshlarGrid {
  struct AshlarDim3 num_blocks;
  struct AshlarDim3 threads_per_block;
} AshlarGrid;

/**
 * Returns `bytes` of memory on `device`, aligned to 16 bytes, or null if there is not enough. No
 * queued work may still use the memory, since the library writes to it at once, on a stream of its
 * own.
 */
typedef void *(*AshlarAllocate)(void *context, int32_t device, uint64_t bytes);

/**
 * Takes memory back, on any thread. The library's work on it has finished.
 */
typedef void (*AshlarFree)(void *context, int32_t device, void *pointer, uint64_t bytes);

/**
 * Says, on any thread, that an allocator's context will not be used again.
 */
typedef void (*AshlarRelease)(void *context);

/**
 * The sizes of a BSR matrix, all positive, and the layout of its blocks.
 */
typedef struct AshlarBsrShape {
  int64_t block_rows;
  int64_t block_cols;
  int64_t row_block_dim;
  int64_t col_block_dim;
  /**
   * ASHLAR_ROW_MAJOR or ASHLAR_COLUMN_MAJOR.
   */
  int32_t block_order;
} AshlarBsrShape;

/**
 * A compressed matrix's arrays on the host, each with its length in elements. The last offset says
 * how much of the other two is used.
 */
typedef struct AshlarHostArrays {
  const int32_t *row_offsets;
  int64_t row_offsets_length;
  const int32_t *col_indices;
  int64_t col_indices_length;
  const void *values;
  int64_t values_length;
  /**
   * The ASHLAR_TYPE_ constant of the values.
   */
  int32_t element_type;
} AshlarHostArrays;

/**
 * A dense matrix in a buffer.
 */
typedef struct AshlarDenseView {
  const struct AshlarBuffer *buffer;
  int64_t rows;
  int64_t cols;
  /**
   * The distance from one column to the next, or if row-major from one row to the next; 0 for
   * end to end.
   */
  int64_t leading_dimension;
  /**
   * ASHLAR_ROW_MAJOR or ASHLAR_COLUMN_MAJOR.
   */
  int32_t layout;
} AshlarDenseView;

/**
 * A factor for any element type, rounded to the type of its sums. `im` is 0 unless that is
 * complex.
 */
typedef struct AshlarScalar {
  double re;
  double im;
} AshlarScalar;

/**
 * Puts up to `capacity` bytes in `buffer`, and returns how many: 0 at the end, or -1 for a
 * failure.
 */
typedef int64_t (*AshlarRead)(void *context, void *buffer, int64_t capacity);

/**
 * Hears how far a read has come; `total_bytes` is -1 if unknown. Returning other than 0 ends the
 * read with ASHLAR_ERROR_STOPPED.
 */
typedef int32_t (*AshlarProgress)(void *context, int64_t bytes_read, int64_t total_bytes);

/**
 * A file or a stream to read. Zero it, then set `struct_size` and either `path` or `on_read`.
 * Callbacks run on the calling thread.
 */
typedef struct AshlarSource {
  uint64_t struct_size;
  /**
   * UTF-8.
   */
  const char *path;
  void *context;
  AshlarRead on_read;
  /**
   * Optional. It is called at the start, after every 256 KiB, and at the end.
   */
  AshlarProgress on_progress;
  /**
   * The bytes that `on_read` will give; 0 if unknown.
   */
  int64_t length;
  /**
   * ASHLAR_SOURCE_ flags.
   */
  int64_t flags;
} AshlarSource;

/**
 * Where a table has its edges. Zero it, then set `struct_size` and what is not clear from the first
 * lines.
 */
typedef struct AshlarEdgeTable {
  uint64_t struct_size;
  /**
   * The name of the sources' column or, with no header, its number from 0. It is UTF-8.
   */
  const char *source;
  /**
   * The same for the targets. Give both or neither.
   */
  const char *target;
  /**
   * The same for the weights. Without it none are read.
   */
  const char *weight;
  /**
   * An ASHLAR_HEADER_ constant.
   */
  int32_t header;
  /**
   * An ASCII character. A space stands for any run of spaces and tabs.
   */
  int32_t delimiter;
  /**
   * The sum of any ASHLAR_TABLE_ constants.
   */
  int64_t flags;
} AshlarEdgeTable;

/**
 * Takes all of `length` bytes, and returns 0, or anything else for a failure.
 */
typedef int32_t (*AshlarWrite)(void *context, const void *bytes, int64_t length);

/**
 * A file or a stream to write. Zero it, then set `struct_size` and either `path` or `on_write`. If
 * writing to a path fails, an existing file stays as it was.
 */
typedef struct AshlarTarget {
  uint64_t struct_size;
  /**
   * UTF-8.
   */
  const char *path;
  void *context;
  AshlarWrite on_write;
} AshlarTarget;

/**
 * How a Matrix Market file is written. Zero it for the defaults, then set `struct_size`.
 */
typedef struct AshlarMatrixMarketOptions {
  uint64_t struct_size;
  /**
   * An ASHLAR_FIELD_ constant.
   */
  int32_t value_field;
  /**
   * An ASHLAR_SYMMETRY_ constant. The matrix must have it exactly, and only its lower triangle
   * is written.
   */
  int32_t symmetry;
  /**
   * Other than 0 to compress with gzip. A path that ends in ".gz" always is.
   */
  int64_t gzip;
} AshlarMatrixMarketOptions;

/**
 * The parameters of the merge-path kernel. Start from `ashlar_merge_path_policy_default`. That,
 * and the same with 64 x 5 tiles, are built in; others need NVRTC on a GPU.
 */
typedef struct AshlarMergePathPolicy {
  /**
   * A multiple of 32, up to 1,024.
   */
  int32_t block_threads;
  /**
   * From 1 to 64.
   */
  int32_t items_per_thread;
  /**
   * Nonzero: threads read entries as they walk. Zero: products are staged in shared memory.
   */
  int32_t direct_load_nonzeros;
  /**
   * An ASHLAR_SCAN_ constant.
   */
  int32_t scan_algorithm;
  /**
   * This and the rest are ASHLAR_LOAD_ constants.
   */
  int32_t row_offsets_search_load_modifier;
  int32_t row_offsets_load_modifier;
  int32_t column_indices_load_modifier;
  int32_t values_load_modifier;
  int32_t vector_values_load_modifier;
} AshlarMergePathPolicy;

/**
 * Reduces segments with a group of GPU threads on each. Offsets of n + 1 elements describe n
 * segments, and must not be negative or decrease. On the CPU one thread folds a segment, whatever
 * the settings.
 */
typedef struct AshlarLightKernel {
  /**
   * An ASHLAR_MAPPING_ constant.
   */
  int32_t threads_mapping;
  /**
   * A power of two from 1 to 128.
   */
  int32_t threads_per_segment;
} AshlarLightKernel;

/**
 * How a plan is to multiply. Zero it, set `struct_size` to its sizeof, then set fields.
 */
typedef struct AshlarSpmvOptions {
  uint64_t struct_size;
  /**
   * An ASHLAR_OPERATION_ constant.
   */
  int32_t operation;
  /**
   * An ASHLAR_SPMV_ constant.
   */
  int32_t algorithm;
  /**
   * Nonzero keeps the plan from making a lossless copy that is faster to multiply.
   */
  int32_t no_repack;
  /**
   * Nonzero makes the automatic choice time its candidates. Two such plans may differ in the
   * last bits.
   */
  int32_t measure;
  /**
   * For the merge path; null for the default.
   */
  const struct AshlarMergePathPolicy *policy;
  /**
   * For the light kernel; null for the default. An automatic mapping is fitted to the matrix.
   */
  const struct AshlarLightKernel *light_kernel;
} AshlarSpmvOptions;

/**
 * Writes to `result` the value at a position of a segment. Each callback returns 0, or else stops
 * the call.
 */
typedef int32_t (*AshlarFetch)(void *context,
                               int64_t segment,
                               int64_t local,
                               int64_t global,
                               void *result);

/**
 * Joins `other` into `total`, associatively and commutatively.
 */
typedef int32_t (*AshlarReduce)(void *context, void *total, const void *other);

/**
 * Takes a segment's result, once.
 */
typedef int32_t (*AshlarKeep)(void *context, int64_t segment, const void *result);

/**
 * A buffer that device functions take.
 */
typedef struct AshlarKernelBuffer {
  const struct AshlarBuffer *buffer;
  /**
   * Nonzero if the functions may write to it.
   */
  int32_t written;
} AshlarKernelBuffer;

/**
 * How a plan multiplies by dense matrices. Zero it for the defaults, then set `struct_size`.
 */
typedef struct AshlarSpmmOptions {
  uint64_t struct_size;
  /**
   * An ASHLAR_OPERATION_ constant.
   */
  int32_t operation;
  /**
   * If not 0, a GPU may round floats to TF32, which keeps 11 of their 24 bits, where the blocks
   * suit its tensor cores.
   */
  int32_t allow_tf32;
} AshlarSpmmOptions;

/**
 * What `ashlar_solve` cannot learn from a matrix. Zero it for the defaults, then set `struct_size`.
 */
typedef struct AshlarSolveOptions {
  uint64_t struct_size;
  /**
   * The largest |b - A x| / |b| that counts as solved; 0 for 1e-8, or 1e-5 in single precision.
   */
  double tolerance;
  /**
   * For multigrid, if that is chosen, unless the buffer is null.
   */
  struct AshlarDenseView near_null_space;
} AshlarSolveOptions;

/**
 * How a solve went, or is going.
 */
typedef struct AshlarSolveResult {
  /**
   * |b - A x| / |b|, computed from x. In a report of progress it is the method's own estimate.
   */
  double relative_residual;
  int64_t iterations;
  /**
   * An ASHLAR_SOLVE_ constant.
   */
  int32_t status;
} AshlarSolveResult;

/**
 * Is told how a solve is going, on the calling thread. A result other than 0 stops the solve with
 * ASHLAR_ERROR_STOPPED, and leaves x unchanged. Its own calls cannot use the solver or x, or write
 * the matrix or b. If it blocks for five seconds, calls of other threads that wait for those fail.
 */
typedef int32_t (*AshlarSolveProgress)(void *context, const struct AshlarSolveResult *now);

/**
 * How to factorise. Zero it for the defaults, then set `struct_size`.
 */
typedef struct AshlarDirectOptions {
  uint64_t struct_size;
  /**
   * An ASHLAR_STRUCTURE_ constant. Definite matrices get Cholesky's factors, other symmetric ones
   * LDL's, and the rest LU's.
   */
  int32_t structure;
  /**
   * An ASHLAR_VIEW_ constant.
   */
  int32_t view;
  /**
   * An ASHLAR_REORDERING_ constant.
   */
  int32_t reordering;
  /**
   * A solve refines its result until the residual is at the level of rounding. If this is not 0, it goes on
   * for up to so many steps and two more, while they help.
   */
  int32_t refinement_steps;
} AshlarDirectOptions;

/**
 * Is told the ASHLAR_PHASE_ that is running and the share of it that is done, on the calling thread. A
 * result other than 0 stops the work with ASHLAR_ERROR_STOPPED. Its own calls cannot use the solver.
 */
typedef int32_t (*AshlarDirectProgress)(void *context, int32_t phase, double fraction);

/**
 * How far an eigensolver goes, and what may help it. Zero it for the defaults, then set `struct_size`.
 */
typedef struct AshlarEigenOptions {
  uint64_t struct_size;
  /**
   * The largest relative residual that counts as converged; 0 for 1e-6, or 1e-3 in single precision; -1 to go on
   * to the limit of rounding.
   */
  double tolerance;
  /**
   * 0 for 10,000.
   */
  int64_t max_iterations;
  /**
   * A definite operator for LOBPCG, which is then the only method; or null.
   */
  const struct AshlarOperator *preconditioner;
  /**
   * Columns near the wanted eigenvectors or right singular vectors, unless the buffer is null.
   */
  struct AshlarDenseView guess;
  /**
   * For the lowest values, if multigrid is chosen, unless the buffer is null.
   */
  struct AshlarDenseView near_null_space;
} AshlarEigenOptions;

/**
 * How to solve by iteration. Zero it for the defaults, then set `struct_size`.
 */
typedef struct AshlarIterativeOptions {
  uint64_t struct_size;
  /**
   * An ASHLAR_KRYLOV_ constant.
   */
  int32_t method;
  /**
   * An ASHLAR_PRECONDITIONER_ constant.
   */
  int32_t preconditioner;
  /**
   * The largest |b - A x| / |b| that counts as solved; 0 for 1e-8, or 1e-5 in single precision;
   * -1 for none.
   */
  double tolerance;
  /**
   * The largest |b - A x| that counts as solved, whatever b is.
   */
  double absolute_tolerance;
  /**
   * 0 for 10,000; -1 for no iterations, which only finds the residual.
   */
  int64_t max_iterations;
  /**
   * The iterations of GMRES between restarts; 0 for 30.
   */
  int64_t restart;
  /**
   * The size of block Jacobi's blocks; 0 for the matrix's own.
   */
  int64_t block_size;
  /**
   * If not 0, the preconditioner stays as it is when the matrix gets new values.
   */
  int64_t reuse_preconditioner;
} AshlarIterativeOptions;

/**
 * How a built-in preconditioner is applied. Zero it for the defaults, then set `struct_size`.
 */
typedef struct AshlarPreconditionerOptions {
  uint64_t struct_size;
  /**
   * For ILU(0) and IC(0): so many Jacobi sweeps stand in for each triangular solve; 0 for exact
   * solves.
   */
  int64_t triangular_sweeps;
} AshlarPreconditionerOptions;

/**
 * How to solve a least-squares problem. Zero it for the defaults, then set `struct_size`.
 */
typedef struct AshlarLeastSquaresOptions {
  uint64_t struct_size;
  /**
   * The d of |b - A x|^2 + d^2 |x|^2.
   */
  double damping;
  /**
   * A solve ends when |r| / |b|, or else the typical cosine between r and a column, is no larger; 0 for 1e-8, or
   * 1e-5 in single precision; -1 to go on to the limit of rounding.
   */
  double tolerance;
  /**
   * 0 for 10,000; -1 for no iterations, which only finds the residual.
   */
  int64_t max_iterations;
  /**
   * If not 0, it iterates on columns of length 1. Of many solutions it then gives the shortest in those units. The
   * operator must have been made from a matrix.
   */
  int64_t scale_columns;
} AshlarLeastSquaresOptions;

/**
 * What multigrid cannot learn from a matrix. Zero it for the defaults, then set `struct_size`.
 */
typedef struct AshlarMultigridOptions {
  uint64_t struct_size;
  /**
   * Up to 8 columns that the matrix nearly annihilates away from its boundaries, which are copied.
   * With a null buffer, each of a node's unknowns has a constant.
   */
  struct AshlarDenseView near_null_space;
  /**
   * The unknowns of a node, up to 8; 0 for the size of the matrix's blocks, or of those that its
   * entries nearly fill.
   */
  int64_t block_size;
} AshlarMultigridOptions;

/**
 * Writes all of y = A x, on the thread of the call that uses the operator. The three handles last
 * until it returns. It may call any function, or queue kernels of its own on the stream, and need
 * not wait for them. It cannot use the solver that calls it, or that solver's x, or write what that
 * solver reads. A solver gives it finite vectors only. A result other than 0 fails the call with
 * ASHLAR_ERROR_STOPPED, and leaves a solve's x unchanged.
 */
typedef int32_t (*AshlarOperatorApply)(void *context,
                                       const struct AshlarBuffer *x,
                                       const struct AshlarBuffer *y,
                                       const struct AshlarStream *stream);

/**
 * Is called once, on any thread, when nothing uses an operator's callbacks any more.
 */
typedef void (*AshlarOperatorRelease)(void *context);

/**
 * A source with a limit of its own. Set `source.struct_size` to the size of this whole struct, and
 * pass the address of `source`.
 */
typedef struct AshlarLimitedSource {
  struct AshlarSource source;
  /**
   * The most memory that the read may take, even if sizes are trusted; 0 for the default.
   */
  int64_t max_bytes;
} AshlarLimitedSource;

/**
 * The options of a plan, with a declaration of symmetry. Set `options.struct_size` to the size of
 * this whole struct, and pass the address of `options`.
 */
typedef struct AshlarSymmetricSpmvOptions {
  struct AshlarSpmvOptions options;
  /**
   * Nonzero vouches that the matrix is symmetric, or Hermitian if it is complex, at least to
   * rounding. Both triangles are stored, and the plan may read either.
   */
  int64_t symmetric;
} AshlarSymmetricSpmvOptions;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Describes the last call that failed on this thread: a sentence that names the cause, the
 * parameter at fault (or ""), and CUDA's own error number (or 0). Each output may be null. The
 * strings last until the next failure on this thread.
 */
int32_t ashlar_last_error(const char **message, const char **parameter, int32_t *cuda_code);

/**
 * Gives the library's version, such as "0.1.0".
 */
int32_t ashlar_version(const char **version);

/**
 * Gives the GPU architectures that this build has kernels for, such as "80,90"; "" if it has none.
 */
int32_t ashlar_compiled_architectures(const char **architectures);

/**
 * Gives the newest CUDA version that the driver supports, and the version that the library uses,
 * as 1000 major + 10 minor. Both are 0 with no driver.
 */
int32_t ashlar_cuda_versions(int32_t *driver, int32_t *used);

/**
 * Gives the number of GPUs: 0 with no usable driver, or when ASHLAR_DEVICE asks for the CPU.
 */
int32_t ashlar_gpu_count(int32_t *count);

/**
 * Gives 1 if the GPU with this ordinal exists and the library has kernels that run on it, and
 * else 0.
 */
int32_t ashlar_gpu_is_usable(int32_t ordinal, int32_t *usable);

/**
 * Gives the device that the environment variable ASHLAR_DEVICE names; without it, the first GPU
 * that has kernels, or else the CPU. `reason`, which may be null, receives why.
 */
int32_t ashlar_device_preferred(int32_t *device, const char **reason);

/**
 * Gives a device's model name.
 */
int32_t ashlar_device_name(int32_t device, const char **name);

/**
 * Waits for all work on a device, the library's or not.
 */
int32_t ashlar_device_synchronize(int32_t device);

/**
 * Gives 1 if `device` is a GPU that can reach the memory of `peer`, another GPU, and else 0. If it
 * can and `enable` is nonzero, it may from now on, and copies between the two bypass the host.
 */
int32_t ashlar_device_peer_access(int32_t device, int32_t peer, int32_t enable, int32_t *possible);

/**
 * Creates an event, which notes the time at which it is passed if `timed` is nonzero.
 */
int32_t ashlar_event_create(int32_t device, int32_t timed, struct AshlarEvent **marker);

/**
 * Gives the `CUevent`. On the CPU it is only a number that tells events apart.
 */
int32_t ashlar_event_handle(const struct AshlarEvent *marker, void **handle);

/**
 * Places an event after the work now queued on a stream.
 */
int32_t ashlar_event_record(const struct AshlarEvent *marker, const struct AshlarStream *stream);

/**
 * Waits until an event is passed.
 */
int32_t ashlar_event_synchronize(const struct AshlarEvent *marker);

/**
 * Spins for at most `microseconds` until an event is passed, and gives 1 if it is, else 0.
 */
int32_t ashlar_event_poll(const struct AshlarEvent *marker, int64_t microseconds, int32_t *passed);

/**
 * Waits for two timed, recorded events, and gives the time from `start` to `marker`.
 */
int32_t ashlar_event_elapsed(const struct AshlarEvent *marker,
                             const struct AshlarEvent *start,
                             float *milliseconds);

/**
 * Destroys an event's handle.
 */
int32_t ashlar_event_destroy(struct AshlarEvent *marker);

/**
 * Covers `n` items with blocks of `block_size` threads. A zero block size, an overflow and a count
 * above 2^32 - 1 are errors.
 */
int32_t ashlar_grid_1d(uint64_t n, uint64_t block_size, struct AshlarGrid *grid);

/**
 * Covers an `m` by `n` matrix, rows in x and columns in y, as `ashlar_grid_1d` covers each.
 */
int32_t ashlar_grid_2d(uint64_t m,
                       uint64_t n,
                       uint64_t block_size_x,
                       uint64_t block_size_y,
                       struct AshlarGrid *grid);

/**
 * Creates a stream. Unless `non_blocking` is nonzero, it stays in order with CUDA's stream 0.
 */
int32_t ashlar_stream_create(int32_t device, int32_t non_blocking, struct AshlarStream **stream);

/**
 * Borrows a `CUstream` or `cudaStream_t` of the device's primary context. It must be alive
 * whenever a call names the result, and is not destroyed with it.
 */
int32_t ashlar_stream_wrap(int32_t device, void *handle, struct AshlarStream **stream);

/**
 * Gives a new handle to a device's default stream, which stays in order with CUDA's stream 0.
 */
int32_t ashlar_stream_default(int32_t device, struct AshlarStream **stream);

/**
 * Gives the `CUstream`. On the CPU it is only a number that tells streams apart.
 */
int32_t ashlar_stream_handle(const struct AshlarStream *stream, void **handle);

/**
 * Waits until a stream is idle.
 */
int32_t ashlar_stream_synchronize(const struct AshlarStream *stream);

/**
 * Spins for at most `microseconds` until a stream is idle, and gives 1 if it is, else 0.
 */
int32_t ashlar_stream_poll(const struct AshlarStream *stream, int64_t microseconds, int32_t *idle);

/**
 * Makes later work on a stream wait for what an event last recorded.
 */
int32_t ashlar_stream_wait_event(const struct AshlarStream *stream,
                                 const struct AshlarEvent *marker);

/**
 * Destroys a stream's handle. Its queued work still runs.
 */
int32_t ashlar_stream_destroy(struct AshlarStream *stream);

/**
 * Creates an allocator from callbacks, which may run on several threads at once. `on_release` may
 * be null; it runs once the handle is destroyed, the allocator is not the default, and its last
 * buffer is freed.
 */
int32_t ashlar_allocator_create(void *context,
                                AshlarAllocate on_allocate,
                                AshlarFree on_free,
                                AshlarRelease on_release,
                                struct AshlarAllocator **allocator);

/**
 * Sets where new buffers come from, those of returned matrices included. Null is the library's own
 * allocation. A buffer always goes back to where it came from.
 */
int32_t ashlar_allocator_set_default(const struct AshlarAllocator *allocator);

/**
 * Destroys an allocator's handle.
 */
int32_t ashlar_allocator_destroy(struct AshlarAllocator *allocator);

/**
 * Creates a buffer of zeros, which are in place when it returns. `memory` is an ASHLAR_MEMORY_
 * constant.
 */
int32_t ashlar_buffer_create(int32_t device,
                             int32_t element_type,
                             int64_t length,
                             int32_t memory,
                             struct AshlarBuffer **buffer);

/**
 * Creates a buffer of zeros in an allocator's memory. They are in place when it returns.
 */
int32_t ashlar_buffer_create_in(int32_t device,
                                int32_t element_type,
                                int64_t length,
                                const struct AshlarAllocator *allocator,
                                struct AshlarBuffer **buffer);

/**
 * Creates a buffer of zeros from the stream-ordered pool of a stream's device, without waiting.
 * The memory exists, and is zero, from this point of the stream on.
 */
int32_t ashlar_buffer_create_on(const struct AshlarStream *stream,
                                int32_t element_type,
                                int64_t length,
                                struct AshlarBuffer **buffer);

/**
 * Borrows memory of the device, aligned to its element. The caller keeps it alive as long as the
 * buffer lives, and orders its own uses of it. The buffer is exposed.
 */
int32_t ashlar_buffer_wrap(int32_t device,
                           int32_t element_type,
                           void *pointer,
                           int64_t length,
                           struct AshlarBuffer **buffer);

/**
 * Gives a new buffer that is `length` elements of another, from `offset` on.
 */
int32_t ashlar_buffer_slice(const struct AshlarBuffer *buffer,
                            int64_t offset,
                            int64_t length,
                            struct AshlarBuffer **slice);

/**
 * Gives the property that an ASHLAR_BUFFER_ constant names.
 */
int32_t ashlar_buffer_get(const struct AshlarBuffer *buffer, int32_t property, int64_t *result);

/**
 * Gives a buffer's address, and marks it exposed: it can now change unseen, so each plain product
 * checks exposed offsets and columns again, and a plan must be refreshed after such a change.
 */
int32_t ashlar_buffer_expose(const struct AshlarBuffer *buffer, void **pointer);

/**
 * Fills the start of a buffer with `length` elements of its own type from the host, and waits.
 */
int32_t ashlar_buffer_copy_from_host(const struct AshlarBuffer *buffer,
                                     int32_t element_type,
                                     const void *source,
                                     int64_t length,
                                     const struct AshlarStream *stream);

/**
 * Copies a whole buffer to a host array with room for `length` elements of its type, and waits.
 */
int32_t ashlar_buffer_copy_to_host(const struct AshlarBuffer *buffer,
                                   int32_t element_type,
                                   void *destination,
                                   int64_t length,
                                   const struct AshlarStream *stream);

/**
 * Queues a copy of all of `source` to the start of `buffer`.
 */
int32_t ashlar_buffer_copy(const struct AshlarBuffer *buffer,
                           const struct AshlarBuffer *source,
                           const struct AshlarStream *stream);

/**
 * Queues a copy of all of `source` to the start of `buffer`, which may be on another GPU. The
 * stream may be of any GPU; null means the source's default.
 */
int32_t ashlar_buffer_copy_peer(const struct AshlarBuffer *buffer,
                                const struct AshlarBuffer *source,
                                const struct AshlarStream *stream);

/**
 * Queues the zeroing of a whole buffer.
 */
int32_t ashlar_buffer_clear(const struct AshlarBuffer *buffer, const struct AshlarStream *stream);

/**
 * Waits for the library's queued work on a buffer, on every stream.
 */
int32_t ashlar_buffer_synchronize(const struct AshlarBuffer *buffer);

/**
 * Destroys a buffer's handle. If nothing else holds the memory, this waits for its work and frees
 * it.
 */
int32_t ashlar_buffer_destroy(struct AshlarBuffer *buffer);

/**
 * Creates a BSR matrix of `block_nnz` stored blocks on the caller's buffers, which may be longer
 * than needed. The matrix keeps their memory alive.
 */
int32_t ashlar_bsr_create(struct AshlarBsrShape shape,
                          int64_t block_nnz,
                          const struct AshlarBuffer *row_offsets,
                          const struct AshlarBuffer *col_indices,
                          const struct AshlarBuffer *values,
                          struct AshlarMatrix **matrix);

/**
 * Creates a CSR matrix of `nnz` entries in the same way. It may have no rows or no columns.
 */
int32_t ashlar_csr_create(int64_t rows,
                          int64_t cols,
                          int64_t nnz,
                          const struct AshlarBuffer *row_offsets,
                          const struct AshlarBuffer *col_indices,
                          const struct AshlarBuffer *values,
                          struct AshlarMatrix **matrix);

/**
 * Creates a CSC matrix of `nnz` entries in the same way.
 */
int32_t ashlar_csc_create(int64_t rows,
                          int64_t cols,
                          int64_t nnz,
                          const struct AshlarBuffer *col_offsets,
                          const struct AshlarBuffer *row_indices,
                          const struct AshlarBuffer *values,
                          struct AshlarMatrix **matrix);

/**
 * Creates a COO matrix of `nnz` entries in the same way. They may be in any order, and repeats
 * sum.
 */
int32_t ashlar_coo_create(int64_t rows,
                          int64_t cols,
                          int64_t nnz,
                          const struct AshlarBuffer *row_indices,
                          const struct AshlarBuffer *col_indices,
                          const struct AshlarBuffer *values,
                          struct AshlarMatrix **matrix);

/**
 * Copies a BSR matrix from the host to a device.
 */
int32_t ashlar_bsr_from_host(int32_t device,
                             struct AshlarBsrShape shape,
                             struct AshlarHostArrays arrays,
                             struct AshlarMatrix **matrix);

/**
 * Copies a CSR matrix from the host to a device.
 */
int32_t ashlar_csr_from_host(int32_t device,
                             int64_t rows,
                             int64_t cols,
                             struct AshlarHostArrays arrays,
                             struct AshlarMatrix **matrix);

/**
 * Gives the property that an ASHLAR_MATRIX_ constant names.
 */
int32_t ashlar_matrix_get(const struct AshlarMatrix *matrix, int32_t property, int64_t *result);

/**
 * Gives a new handle to the buffer that an ASHLAR_PART_ constant names.
 */
int32_t ashlar_matrix_part(const struct AshlarMatrix *matrix,
                           int32_t part,
                           struct AshlarBuffer **buffer);

/**
 * Checks the offsets and indices now, as the first use would, and waits for that.
 */
int32_t ashlar_matrix_validate(const struct AshlarMatrix *matrix);

/**
 * Destroys a matrix's handle. Plans made from it keep working.
 */
int32_t ashlar_matrix_destroy(struct AshlarMatrix *matrix);

/**
 * Gives a new CSR matrix from `count` entries on the host, in any order.
 */
int32_t ashlar_csr_from_host_triplets(int32_t device,
                                      int32_t element_type,
                                      int64_t rows,
                                      int64_t cols,
                                      int64_t count,
                                      const int32_t *row_indices,
                                      const int32_t *col_indices,
                                      const void *values,
                                      struct AshlarMatrix **matrix);

/**
 * The same from buffers, without leaving their device. They may be longer than needed.
 */
int32_t ashlar_csr_from_triplets(int64_t rows,
                                 int64_t cols,
                                 int64_t count,
                                 const struct AshlarBuffer *row_indices,
                                 const struct AshlarBuffer *col_indices,
                                 const struct AshlarBuffer *values,
                                 const struct AshlarStream *stream,
                                 struct AshlarMatrix **matrix);

/**
 * Creates a plan for `count` triplets whose indices are on the host.
 */
int32_t ashlar_assembly_plan_from_host(int32_t device,
                                       int32_t element_type,
                                       struct AshlarBsrShape shape,
                                       int64_t count,
                                       const int32_t *row_indices,
                                       const int32_t *col_indices,
                                       struct AshlarAssemblyPlan **plan);

/**
 * Creates a plan with a triplet for each element of two buffers of one length.
 */
int32_t ashlar_assembly_plan_create(int32_t element_type,
                                    struct AshlarBsrShape shape,
                                    const struct AshlarBuffer *row_indices,
                                    const struct AshlarBuffer *col_indices,
                                    struct AshlarAssemblyPlan **plan);

/**
 * Gives a new handle to the BSR matrix that the plan writes. Its values are zero until the first
 * assembly.
 */
int32_t ashlar_assembly_plan_matrix(const struct AshlarAssemblyPlan *plan,
                                    struct AshlarMatrix **matrix);

/**
 * Queues one pass that replaces the matrix's values with the sums of `blocks`. That has a block
 * for each triplet, skipped ones too, in the matrix's block order.
 */
int32_t ashlar_assembly_plan_assemble(const struct AshlarAssemblyPlan *plan,
                                      const struct AshlarBuffer *blocks,
                                      const struct AshlarStream *stream);

/**
 * The same from `length` values of the matrix's type on the host. It waits.
 */
int32_t ashlar_assembly_plan_assemble_from_host(const struct AshlarAssemblyPlan *plan,
                                                const void *blocks,
                                                int64_t length);

/**
 * Queues the setting of the matrix's values to zero, to start an assembly in batches.
 */
int32_t ashlar_assembly_plan_clear(const struct AshlarAssemblyPlan *plan,
                                   const struct AshlarStream *stream);

/**
 * Queues the adding of all of `blocks` to the matrix. They are those of the triplets from number
 * `first` on, skipped ones too.
 */
int32_t ashlar_assembly_plan_add(const struct AshlarAssemblyPlan *plan,
                                 int64_t first,
                                 const struct AshlarBuffer *blocks,
                                 const struct AshlarStream *stream);

/**
 * The same from `length` values of the matrix's type on the host. It waits.
 */
int32_t ashlar_assembly_plan_add_from_host(const struct AshlarAssemblyPlan *plan,
                                           int64_t first,
                                           const void *blocks,
                                           int64_t length,
                                           const struct AshlarStream *stream);

/**
 * Destroys a plan's handle. Its matrix keeps working.
 */
int32_t ashlar_assembly_plan_destroy(struct AshlarAssemblyPlan *plan);

/**
 * Gives a new BSR matrix with the same entries, padded with zeros up to whole blocks.
 */
int32_t ashlar_matrix_to_bsr(const struct AshlarMatrix *matrix,
                             int64_t row_block_dim,
                             int64_t col_block_dim,
                             int32_t block_order,
                             struct AshlarMatrix **result);

/**
 * Gives a new matrix with an entry for every stored value. `format` is ASHLAR_FORMAT_CSR, _CSC or
 * _COO.
 */
int32_t ashlar_matrix_convert(const struct AshlarMatrix *matrix,
                              int32_t format,
                              struct AshlarMatrix **result);

/**
 * Gives the transpose, not conjugated, in the same format and block order.
 */
int32_t ashlar_matrix_transpose(const struct AshlarMatrix *matrix, struct AshlarMatrix **result);

/**
 * Gives the block that stores a CSR matrix in the fewest bytes; 1x1 if none helps.
 */
int32_t ashlar_matrix_suggest_block_size(const struct AshlarMatrix *matrix,
                                         int64_t *row_block_dim,
                                         int64_t *col_block_dim);

/**
 * Gives a new CSR matrix with the values of `dense` that are not zero.
 */
int32_t ashlar_csr_from_dense(struct AshlarDenseView dense,
                              const struct AshlarStream *stream,
                              struct AshlarMatrix **matrix);

/**
 * Writes all of a matrix to `dense`, which has its sizes and type.
 */
int32_t ashlar_matrix_to_dense(const struct AshlarMatrix *matrix,
                               struct AshlarDenseView dense,
                               const struct AshlarStream *stream);

/**
 * Writes the square blocks of `block_dim` that cover the diagonal, one after another, each row by
 * row. Where the last reaches past the matrix it holds zeros. A `block_dim` of 1 gives the
 * diagonal.
 */
int32_t ashlar_matrix_diagonal(const struct AshlarMatrix *matrix,
                               int64_t block_dim,
                               const struct AshlarBuffer *result,
                               const struct AshlarStream *stream);

/**
 * Queues C = alpha A B + beta C, or unless `adjoint_a` is 0 the same with A's conjugate transpose.
 * It is made for tall, thin operands. When beta is zero, C is not read. C overlaps neither factor.
 */
int32_t ashlar_dense_multiply(struct AshlarDenseView a,
                              struct AshlarDenseView b,
                              struct AshlarDenseView c,
                              struct AshlarScalar alpha,
                              struct AshlarScalar beta,
                              int32_t adjoint_a,
                              const struct AshlarStream *stream);

/**
 * Replaces A with the Q of A = Q R, and waits. A column that depends on those before it becomes
 * some other direction. A has finite values, at most 512 columns, and at least as many rows.
 */
int32_t ashlar_dense_orthonormalize(struct AshlarDenseView a, const struct AshlarStream *stream);

/**
 * Changes a square matrix and `rhs` so that the solution has `values[k]` at `unknowns[k]`, and
 * waits. The fixed rows and columns become those of the identity, which keeps the pattern and any
 * symmetry. The matrix must store their diagonal. If an unknown is listed twice, its last value
 * holds. The columns are gone afterwards, so a second call with other values gives a wrong
 * right-hand side; use ashlar_dirichlet_conditions_create for values that change.
 */
int32_t ashlar_apply_dirichlet(const struct AshlarMatrix *matrix,
                               const struct AshlarBuffer *unknowns,
                               const struct AshlarBuffer *values,
                               const struct AshlarBuffer *rhs,
                               const struct AshlarStream *stream);

/**
 * Zeroes the rows and columns of `count` unknowns of a square matrix, which it keeps alive, and
 * waits. Their diagonal must be stored. It stays, but a zero becomes the median of the others.
 * The matrix must be as it was assembled, so one set of conditions lists all its fixed unknowns.
 */
int32_t ashlar_dirichlet_conditions_create(const struct AshlarMatrix *matrix,
                                           const int32_t *unknowns,
                                           int64_t count,
                                           const struct AshlarStream *stream,
                                           struct AshlarDirichletConditions **conditions);

/**
 * Changes a fresh load so that the solution has these values, and waits. There is one of the
 * matrix's type for each listed unknown. It refuses if the matrix was written since the last refresh.
 */
int32_t ashlar_dirichlet_conditions_apply(const struct AshlarDirichletConditions *conditions,
                                          const void *values,
                                          int64_t count,
                                          const struct AshlarBuffer *rhs,
                                          const struct AshlarStream *stream);

/**
 * Zeroes the same rows and columns of another matrix, such as a mass matrix, sets their diagonal,
 * and waits.
 */
int32_t ashlar_dirichlet_conditions_eliminate(const struct AshlarDirichletConditions *conditions,
                                              const struct AshlarMatrix *other,
                                              struct AshlarScalar diagonal,
                                              const struct AshlarStream *stream);

/**
 * Changes the matrix again after it has been assembled again, and waits. It refuses if it has not
 * been, since the columns would be lost.
 */
int32_t ashlar_dirichlet_conditions_refresh(const struct AshlarDirichletConditions *conditions,
                                            const struct AshlarStream *stream);

/**
 * Destroys the handle. The matrix stays as it is.
 */
int32_t ashlar_dirichlet_conditions_destroy(struct AshlarDirichletConditions *conditions);

/**
 * Reads a file of edges. `format` is an ASHLAR_EDGES_ constant. Ids are any 64-bit integers.
 */
int32_t ashlar_edge_list_read(const struct AshlarSource *source,
                              int32_t format,
                              struct AshlarEdgeList **list);

/**
 * Reads a delimited table, such as CSV. Vertices are 64-bit integers if all are, and otherwise
 * names.
 */
int32_t ashlar_edge_list_read_table(const struct AshlarSource *source,
                                    const struct AshlarEdgeTable *table,
                                    struct AshlarEdgeList **list);

/**
 * Gives the numbers of the vertices that the edges leave and reach, which last until the list is
 * destroyed. Also gives how many vertices are sources, or -1 unless the graph is bipartite.
 */
int32_t ashlar_edge_list_ends(const struct AshlarEdgeList *list,
                              const int32_t **sources,
                              const int32_t **targets,
                              int64_t *source_vertices);

/**
 * Gives the UTF-8 bytes of a vertex's name, with no zero after them, or null if vertices have ids
 * alone. They last until the list is destroyed.
 */
int32_t ashlar_edge_list_vertex_name(const struct AshlarEdgeList *list,
                                     int64_t vertex,
                                     const char **name,
                                     int64_t *length);

/**
 * Gives in the same way what the read assumed, if another reading would give another graph.
 */
int32_t ashlar_edge_list_warning(const struct AshlarEdgeList *list,
                                 const char **warning,
                                 int64_t *length);

/**
 * Gives the number of edges as listed, the number of vertices, and their ids. One with a name has
 * its number as its id. The ids last until the list is destroyed.
 */
int32_t ashlar_edge_list_describe(const struct AshlarEdgeList *list,
                                  int64_t *edges,
                                  int64_t *vertices,
                                  const int64_t **vertex_ids);

/**
 * Gives a new CSR matrix with a 1 at (source, target) for each distinct edge, and if `symmetric`
 * is not 0 at (target, source). A bipartite graph's has its sources as rows and its targets as
 * columns, unless it is symmetric.
 */
int32_t ashlar_edge_list_to_csr(const struct AshlarEdgeList *list,
                                int32_t device,
                                int32_t element_type,
                                int32_t symmetric,
                                struct AshlarMatrix **matrix);

/**
 * The same with the sum of the weights of the edges in place of each 1. If it is symmetric, each
 * edge but a loop counts in both directions. In a file of ends alone each weighs 1. It fails if the
 * file has more fields, and none was read as the weight.
 */
int32_t ashlar_edge_list_to_weighted_csr(const struct AshlarEdgeList *list,
                                         int32_t device,
                                         int32_t element_type,
                                         int32_t symmetric,
                                         struct AshlarMatrix **matrix);

/**
 * Destroys a list's handle.
 */
int32_t ashlar_edge_list_destroy(struct AshlarEdgeList *list);

/**
 * Reads a Matrix Market file of any format, field and symmetry, gzipped or not, as a CSR matrix.
 */
int32_t ashlar_matrix_market_read(int32_t device,
                                  int32_t element_type,
                                  const struct AshlarSource *source,
                                  struct AshlarMatrix **matrix);

/**
 * Reads a Matrix Market file into a new buffer, column by column with nothing between.
 */
int32_t ashlar_matrix_market_read_dense(int32_t device,
                                        int32_t element_type,
                                        const struct AshlarSource *source,
                                        int64_t *rows,
                                        int64_t *cols,
                                        struct AshlarBuffer **buffer);

/**
 * Reads a Matrix Market file of one column or one row, such as a right-hand side, into a new
 * buffer.
 */
int32_t ashlar_matrix_market_read_vector(int32_t device,
                                         int32_t element_type,
                                         const struct AshlarSource *source,
                                         struct AshlarBuffer **buffer);

/**
 * Writes a matrix as a Matrix Market coordinate file. `options` may be null.
 */
int32_t ashlar_matrix_market_write(const struct AshlarMatrix *matrix,
                                   const struct AshlarTarget *target,
                                   const struct AshlarMatrixMarketOptions *options);

/**
 * Writes a dense matrix as a Matrix Market array file. `options` may be null.
 */
int32_t ashlar_matrix_market_write_dense(struct AshlarDenseView dense,
                                         const struct AshlarTarget *target,
                                         const struct AshlarMatrixMarketOptions *options);

/**
 * Reads a file from scipy.sparse.save_npz in the format that it has: CSR, CSC, COO or BSR.
 * Diagonals become CSR.
 */
int32_t ashlar_npz_read(int32_t device,
                        int32_t element_type,
                        const struct AshlarSource *source,
                        struct AshlarMatrix **matrix);

/**
 * Writes a matrix, in its own format, for scipy.sparse.load_npz. 16-bit values are written as
 * floats.
 */
int32_t ashlar_npz_write(const struct AshlarMatrix *matrix,
                         const struct AshlarTarget *target,
                         int32_t compressed);

/**
 * Gives the default policy: 128 x 7 steps, staged, with warp scans and plain loads.
 */
int32_t ashlar_merge_path_policy_default(struct AshlarMergePathPolicy *policy);

/**
 * Queues y = alpha op(A) x + beta y. x and y hold the matrix's type and may be longer than needed;
 * y overlaps no input, and is not read when beta is zero. The first call checks and analyses the
 * matrix, and waits for that. Later calls reuse the analysis while the offsets and columns are
 * unchanged and not exposed.
 */
int32_t ashlar_spmv(const struct AshlarMatrix *matrix,
                    const struct AshlarBuffer *x,
                    const struct AshlarBuffer *y,
                    struct AshlarScalar alpha,
                    struct AshlarScalar beta,
                    int32_t operation,
                    const struct AshlarStream *stream);

/**
 * Checks and analyses a matrix, which the plan keeps alive. `options` may be null.
 */
int32_t ashlar_spmv_plan_create(const struct AshlarMatrix *matrix,
                                const struct AshlarSpmvOptions *options,
                                struct AshlarSpmvPlan **plan);

/**
 * Queues y = alpha op(A) x + beta y, with the operands of `ashlar_spmv`.
 */
int32_t ashlar_spmv_plan_execute(const struct AshlarSpmvPlan *plan,
                                 const struct AshlarBuffer *x,
                                 const struct AshlarBuffer *y,
                                 struct AshlarScalar alpha,
                                 struct AshlarScalar beta,
                                 const struct AshlarStream *stream);

/**
 * Gives a plan that shares this one's analysis and has its own workspace, so that both can run at
 * once.
 */
int32_t ashlar_spmv_plan_clone(const struct AshlarSpmvPlan *plan, struct AshlarSpmvPlan **result);

/**
 * Catches up with writes to the matrix through a pointer, and waits for that.
 */
int32_t ashlar_spmv_plan_refresh(const struct AshlarSpmvPlan *plan);

/**
 * Gives what the plan chose and why, for people to read.
 */
int32_t ashlar_spmv_plan_description(const struct AshlarSpmvPlan *plan, const char **description);

/**
 * Gives the property that an ASHLAR_PLAN_ constant names.
 */
int32_t ashlar_spmv_plan_get(const struct AshlarSpmvPlan *plan, int32_t property, int64_t *result);

/**
 * Destroys a plan's handle.
 */
int32_t ashlar_spmv_plan_destroy(struct AshlarSpmvPlan *plan);

/**
 * Gives the identity of order n.
 */
int32_t ashlar_csr_identity(int32_t device,
                            int32_t element_type,
                            int64_t n,
                            const struct AshlarStream *stream,
                            struct AshlarMatrix **result);

/**
 * Gives the square matrix with a copy of these values on its diagonal.
 */
int32_t ashlar_csr_from_diagonal(const struct AshlarBuffer *values,
                                 const struct AshlarStream *stream,
                                 struct AshlarMatrix **result);

/**
 * Gives alpha A + beta B, on the union of their patterns. `format` is ASHLAR_FORMAT_CSR, or for two
 * matrices with blocks of one shape ASHLAR_FORMAT_BSR, which has them in A's order.
 */
int32_t ashlar_matrix_add(struct AshlarScalar alpha,
                          const struct AshlarMatrix *a,
                          struct AshlarScalar beta,
                          const struct AshlarMatrix *b,
                          int32_t format,
                          const struct AshlarStream *stream,
                          struct AshlarMatrix **result);

/**
 * Gives the matrix that is made of `rows` x `cols` matrices, which `blocks` lists row by row. Null
 * stands for zeros, and each row and column of them needs a matrix to give its size.
 */
int32_t ashlar_csr_from_blocks(int64_t rows,
                               int64_t cols,
                               const struct AshlarMatrix *const *blocks,
                               const struct AshlarStream *stream,
                               struct AshlarMatrix **result);

/**
 * Gives the Kronecker product, in which each entry of A is multiplied by all of B.
 */
int32_t ashlar_matrix_kronecker(const struct AshlarMatrix *a,
                                const struct AshlarMatrix *b,
                                const struct AshlarStream *stream,
                                struct AshlarMatrix **result);

/**
 * Gives the matrix whose entry (i, j) is A's entry (rows(i), cols(j)). The indices are on the host.
 * They may come in any order, and may repeat.
 */
int32_t ashlar_matrix_submatrix(const struct AshlarMatrix *a,
                                const int32_t *rows,
                                int64_t row_count,
                                const int32_t *cols,
                                int64_t col_count,
                                const struct AshlarStream *stream,
                                struct AshlarMatrix **result);

/**
 * Gives the entries on the side of the diagonal that an ASHLAR_TRIANGLE_ constant names, and unless
 * `include_diagonal` is 0 those on it.
 */
int32_t ashlar_matrix_triangle(const struct AshlarMatrix *a,
                               int32_t triangle,
                               int32_t include_diagonal,
                               const struct AshlarStream *stream,
                               struct AshlarMatrix **result);

/**
 * Gives the entries whose modulus is at least `magnitude`, and any NaNs.
 */
int32_t ashlar_matrix_drop_below(const struct AshlarMatrix *a,
                                 double magnitude,
                                 const struct AshlarStream *stream,
                                 struct AshlarMatrix **result);

/**
 * Queues the multiplication of entry (i, j) by rows(i) cols(j), in place. Null stands for ones.
 */
int32_t ashlar_matrix_scale(const struct AshlarMatrix *a,
                            const struct AshlarBuffer *rows,
                            const struct AshlarBuffer *cols,
                            const struct AshlarStream *stream);

/**
 * Gives the norm that an ASHLAR_NORM_ constant names, after repeats are summed. It is NaN if an
 * entry is.
 */
int32_t ashlar_matrix_norm(const struct AshlarMatrix *a,
                           int32_t norm,
                           const struct AshlarStream *stream,
                           double *result);

/**
 * Gives 1 if A is square, and no entry of A - A* exceeds `tolerance` times the largest of A;
 * otherwise 0.
 */
int32_t ashlar_matrix_is_hermitian(const struct AshlarMatrix *a,
                                   double tolerance,
                                   const struct AshlarStream *stream,
                                   int32_t *result);

/**
 * Finds the pattern of A + B, and keeps the terms alive.
 */
int32_t ashlar_matrix_sum_create(const struct AshlarMatrix *a,
                                 const struct AshlarMatrix *b,
                                 struct AshlarMatrixSum **plan);

/**
 * Gives a new handle to the matrix that the plan writes, which starts as A + B. It is BSR if both
 * are, with blocks of one shape, and otherwise CSR.
 */
int32_t ashlar_matrix_sum_matrix(const struct AshlarMatrixSum *plan, struct AshlarMatrix **matrix);

/**
 * Queues the replacing of that matrix's values with those of alpha A + beta B, from the terms'
 * values as they are now. It fails if the offsets or columns of any of the three have been written
 * since the plan was made.
 */
int32_t ashlar_matrix_sum_execute(const struct AshlarMatrixSum *plan,
                                  struct AshlarScalar alpha,
                                  struct AshlarScalar beta,
                                  const struct AshlarStream *stream);

/**
 * Destroys a plan's handle. Its matrix keeps working.
 */
int32_t ashlar_matrix_sum_destroy(struct AshlarMatrixSum *plan);

/**
 * Writes to the host an order of the rows and columns that brings the entries near the diagonal.
 * Element i is the row that goes to place i, as `ashlar_matrix_submatrix` takes it.
 */
int32_t ashlar_reverse_cuthill_mckee(const struct AshlarMatrix *a,
                                     const struct AshlarStream *stream,
                                     int32_t *result,
                                     int64_t length);

/**
 * The same for an order that keeps a factorisation sparse, as the direct solver finds it.
 */
int32_t ashlar_nested_dissection(const struct AshlarMatrix *a,
                                 const struct AshlarStream *stream,
                                 int32_t *result,
                                 int64_t length);

/**
 * Writes to the host, for each vertex, the lowest vertex of its connected component.
 */
int32_t ashlar_connected_components(const struct AshlarMatrix *a,
                                    const struct AshlarStream *stream,
                                    int32_t *result,
                                    int64_t length);

/**
 * Queues the setting of each stored c(i, j) to alpha (A B)(i, j) + beta c(i, j). The values are
 * not read when beta is zero.
 */
int32_t ashlar_sddmm(struct AshlarDenseView a,
                     struct AshlarDenseView b,
                     const struct AshlarMatrix *c,
                     struct AshlarScalar alpha,
                     struct AshlarScalar beta,
                     const struct AshlarStream *stream);

/**
 * Gives a new kernel's state: the automatic mapping, and 32 threads.
 */
int32_t ashlar_light_kernel_default(struct AshlarLightKernel *kernel);

/**
 * Gives a kernel with its threads fitted to the segments, under an automatic mapping.
 */
int32_t ashlar_light_kernel_init(struct AshlarLightKernel kernel,
                                 const struct AshlarBuffer *offsets,
                                 struct AshlarLightKernel *result);

/**
 * Checks a kernel's settings, and describes them.
 */
int32_t ashlar_light_kernel_setup(struct AshlarLightKernel kernel, const char **setup);

/**
 * Queues the reduction of the segments from `begin` to below `end`, each into the element of
 * `results` with its number. Any element type but bytes will do. Integers wrap, a NaN wins a
 * minimum or a maximum, and an empty segment gives the identity.
 */
int32_t ashlar_reduce_segments(struct AshlarLightKernel kernel,
                               const struct AshlarBuffer *offsets,
                               int64_t begin,
                               int64_t end,
                               const struct AshlarBuffer *values,
                               const struct AshlarBuffer *results,
                               int32_t reduction,
                               const struct AshlarStream *stream);

/**
 * Reduces segments with callbacks, on several of the CPU's threads at once, wherever the offsets
 * are. Values have `value_bytes` and are aligned to 16 bytes.
 */
int32_t ashlar_reduce_segments_with(const struct AshlarBuffer *offsets,
                                    int64_t begin,
                                    int64_t end,
                                    void *context,
                                    AshlarFetch on_fetch,
                                    AshlarReduce on_reduce,
                                    AshlarKeep on_keep,
                                    const void *identity,
                                    int64_t value_bytes);

/**
 * Queues the reduction of segments with CUDA C++, on the GPU that holds the offsets. NVRTC
 * compiles a source once. It defines four device functions on a plain type V of its own choosing:
 *
 * - `V identity()`
 * - `V fetch(int segment, int local, int global, ...)`
 * - `V reduce(V a, V b)`
 * - `void keep(int segment, V result, ...)`
 *
 * `...` is a typed pointer for each of at most ten buffers, `const` unless it is written. The
 * functions must stay within those.
 */
int32_t ashlar_reduce_segments_cuda(struct AshlarLightKernel kernel,
                                    const struct AshlarBuffer *offsets,
                                    int64_t begin,
                                    int64_t end,
                                    const char *source,
                                    const struct AshlarKernelBuffer *buffers,
                                    int64_t buffer_count,
                                    const struct AshlarStream *stream);

/**
 * Gives alpha A B as a new matrix, and waits. Two CSR matrices give CSR, and with a `mask`, which
 * may be null, only the mask's stored positions. Two BSR matrices whose blocks conform give BSR, in
 * A's block order. A result of more than 2^31 - 1 entries or blocks is refused before it is
 * allocated.
 */
int32_t ashlar_spgemm(const struct AshlarMatrix *a,
                      const struct AshlarMatrix *b,
                      const struct AshlarMatrix *mask,
                      struct AshlarScalar alpha,
                      const struct AshlarStream *stream,
                      struct AshlarMatrix **result);

/**
 * Finds the pattern of A B, and keeps the factors alive.
 */
int32_t ashlar_spgemm_plan_create(const struct AshlarMatrix *a,
                                  const struct AshlarMatrix *b,
                                  struct AshlarSpgemmPlan **plan);

/**
 * Gives a new handle to the matrix that the plan writes. Its values are zero until the first run.
 */
int32_t ashlar_spgemm_plan_matrix(const struct AshlarSpgemmPlan *plan,
                                  struct AshlarMatrix **matrix);

/**
 * Queues the replacing of that matrix's values with those of alpha A B, from the factors' values
 * as they are now. It fails if the offsets or columns of any of the three have been written since
 * the plan was made.
 */
int32_t ashlar_spgemm_plan_execute(const struct AshlarSpgemmPlan *plan,
                                   struct AshlarScalar alpha,
                                   const struct AshlarStream *stream);

/**
 * Destroys a plan's handle. Its matrix keeps working.
 */
int32_t ashlar_spgemm_plan_destroy(struct AshlarSpgemmPlan *plan);

/**
 * Queues C = alpha op(A) B + beta C. C overlaps no input, and is not read when beta is zero. The
 * matrix is checked and analysed as in `ashlar_spmv`.
 */
int32_t ashlar_spmm(const struct AshlarMatrix *matrix,
                    struct AshlarDenseView b,
                    struct AshlarDenseView c,
                    struct AshlarScalar alpha,
                    struct AshlarScalar beta,
                    int32_t operation,
                    const struct AshlarStream *stream);

/**
 * Checks and analyses a matrix, which the plan keeps alive. `options` may be null.
 */
int32_t ashlar_spmm_plan_create(const struct AshlarMatrix *matrix,
                                const struct AshlarSpmmOptions *options,
                                struct AshlarSpmmPlan **plan);

/**
 * Queues C = alpha op(A) B + beta C, with the operands of `ashlar_spmm`.
 */
int32_t ashlar_spmm_plan_execute(const struct AshlarSpmmPlan *plan,
                                 struct AshlarDenseView b,
                                 struct AshlarDenseView c,
                                 struct AshlarScalar alpha,
                                 struct AshlarScalar beta,
                                 const struct AshlarStream *stream);

/**
 * Gives a plan that shares this one's analysis and has its own workspace, so that both can run at
 * once.
 */
int32_t ashlar_spmm_plan_clone(const struct AshlarSpmmPlan *plan, struct AshlarSpmmPlan **result);

/**
 * Catches up with writes to the matrix through a pointer, and waits for that.
 */
int32_t ashlar_spmm_plan_refresh(const struct AshlarSpmmPlan *plan);

/**
 * Gives what the plan chose, for people to read.
 */
int32_t ashlar_spmm_plan_description(const struct AshlarSpmmPlan *plan, const char **description);

/**
 * Gives the property that an ASHLAR_PLAN_ constant names.
 */
int32_t ashlar_spmm_plan_get(const struct AshlarSpmmPlan *plan, int32_t property, int64_t *result);

/**
 * Destroys a plan's handle.
 */
int32_t ashlar_spmm_plan_destroy(struct AshlarSpmmPlan *plan);

/**
 * Gives the sum of conj(x(i)) y(i).
 *
 * In every vector operation the first vector gives the length, and the others may be longer. A
 * result may be one of the inputs, but may not overlap one in any other way. Sums are double,
 * repeat to the bit, and are waited for.
 */
int32_t ashlar_vector_dot(const struct AshlarBuffer *x,
                          const struct AshlarBuffer *y,
                          const struct AshlarStream *stream,
                          struct AshlarScalar *result);

/**
 * Gives the Euclidean norm. It overflows only if the result does.
 */
int32_t ashlar_vector_norm(const struct AshlarBuffer *x,
                           const struct AshlarStream *stream,
                           double *result);

/**
 * Gives the sum of the elements.
 */
int32_t ashlar_vector_sum(const struct AshlarBuffer *x,
                          const struct AshlarStream *stream,
                          struct AshlarScalar *result);

/**
 * Gives the sum of the elements' moduli.
 */
int32_t ashlar_vector_norm1(const struct AshlarBuffer *x,
                            const struct AshlarStream *stream,
                            double *result);

/**
 * Gives the least element of a real vector, or NaN if any element is.
 */
int32_t ashlar_vector_min(const struct AshlarBuffer *x,
                          const struct AshlarStream *stream,
                          double *result);

/**
 * Gives the greatest element of a real vector, or NaN if any element is.
 */
int32_t ashlar_vector_max(const struct AshlarBuffer *x,
                          const struct AshlarStream *stream,
                          double *result);

/**
 * Queues x(i) = constant, for a vector of integers.
 */
int32_t ashlar_vector_fill_integers(const struct AshlarBuffer *x,
                                    int64_t constant,
                                    const struct AshlarStream *stream);

/**
 * Queues the filling of x with values that are uniform from 0 to below 1, in both parts if they are
 * complex. They depend on the seed, their places and the type alone.
 */
int32_t ashlar_vector_fill_random(const struct AshlarBuffer *x,
                                  uint64_t seed,
                                  const struct AshlarStream *stream);

/**
 * Queues x(i) = constant, for a vector of real or complex numbers.
 */
int32_t ashlar_vector_fill(const struct AshlarBuffer *x,
                           struct AshlarScalar constant,
                           const struct AshlarStream *stream);

/**
 * Queues x = alpha x.
 */
int32_t ashlar_vector_scale(struct AshlarScalar alpha,
                            const struct AshlarBuffer *x,
                            const struct AshlarStream *stream);

/**
 * Queues y = alpha x + beta y. When beta is zero, y is not read.
 */
int32_t ashlar_vector_axpby(struct AshlarScalar alpha,
                            const struct AshlarBuffer *x,
                            struct AshlarScalar beta,
                            const struct AshlarBuffer *y,
                            const struct AshlarStream *stream);

/**
 * Queues result(i) = x(i) y(i).
 */
int32_t ashlar_vector_multiply(const struct AshlarBuffer *x,
                               const struct AshlarBuffer *y,
                               const struct AshlarBuffer *result,
                               const struct AshlarStream *stream);

/**
 * Queues result(i) = x(i) / y(i).
 */
int32_t ashlar_vector_divide(const struct AshlarBuffer *x,
                             const struct AshlarBuffer *y,
                             const struct AshlarBuffer *result,
                             const struct AshlarStream *stream);

/**
 * Queues result(i) = the modulus of x(i).
 * The lengths must be equal.
 */
int32_t ashlar_vector_abs(const struct AshlarBuffer *x,
                          const struct AshlarBuffer *result,
                          const struct AshlarStream *stream);

/**
 * Queues result(i) = the principal square root of x(i). That of a negative real is NaN.
 * The lengths must be equal.
 */
int32_t ashlar_vector_sqrt(const struct AshlarBuffer *x,
                           const struct AshlarBuffer *result,
                           const struct AshlarStream *stream);

/**
 * Queues result(i) = 1 / x(i).
 * The lengths must be equal.
 */
int32_t ashlar_vector_reciprocal(const struct AshlarBuffer *x,
                                 const struct AshlarBuffer *result,
                                 const struct AshlarStream *stream);

/**
 * Queues result(i) = the lesser of the real numbers x(i) and y(i), or NaN if either is.
 * The lengths must be equal.
 */
int32_t ashlar_vector_minimum(const struct AshlarBuffer *x,
                              const struct AshlarBuffer *y,
                              const struct AshlarBuffer *result,
                              const struct AshlarStream *stream);

/**
 * Queues result(i) = the greater of the real numbers x(i) and y(i), or NaN if either is.
 * The lengths must be equal.
 */
int32_t ashlar_vector_maximum(const struct AshlarBuffer *x,
                              const struct AshlarBuffer *y,
                              const struct AshlarBuffer *result,
                              const struct AshlarStream *stream);

/**
 * Queues result(i) = source(indices(i)), for each of the indices, in any type but bytes. The
 * result overlaps neither input. It waits to check the indices, unless they were checked before
 * and have not been written or exposed since.
 */
int32_t ashlar_vector_gather(const struct AshlarBuffer *source,
                             const struct AshlarBuffer *indices,
                             const struct AshlarBuffer *result,
                             const struct AshlarStream *stream);

/**
 * Queues result(indices(i)) = source(i), and leaves the rest of the result alone. Of equal indices
 * the last wins. They are checked as for `ashlar_vector_gather`.
 */
int32_t ashlar_vector_scatter(const struct AshlarBuffer *source,
                              const struct AshlarBuffer *indices,
                              const struct AshlarBuffer *result,
                              const struct AshlarStream *stream);

/**
 * Queues the conversion of each element, rounding to nearest, between any types but bytes. Complex
 * numbers convert only to complex ones. An integer stops at the end of its range, and is zero for a
 * NaN.
 */
int32_t ashlar_vector_convert(const struct AshlarBuffer *source,
                              const struct AshlarBuffer *result,
                              const struct AshlarStream *stream);

/**
 * Solves A x = b by Jacobi's preconditioner, multigrid or factors, whichever suits the matrix, and waits. x need not
 * be set, and may be b. `options` and `on_progress` may be null. It fails if the matrix is singular and no x fits b.
 * The description says what was chosen and why, and lasts until this thread next asks the library for a text.
 */
int32_t ashlar_solve(const struct AshlarMatrix *matrix,
                     const struct AshlarBuffer *b,
                     const struct AshlarBuffer *x,
                     const struct AshlarSolveOptions *options,
                     AshlarSolveProgress on_progress,
                     void *context,
                     const struct AshlarStream *stream,
                     struct AshlarSolveResult *result,
                     const char **description);

/**
 * The same for vectors on the host, of the matrix's element type.
 */
int32_t ashlar_solve_host(const struct AshlarMatrix *matrix,
                          const void *b,
                          int64_t b_length,
                          void *x,
                          int64_t x_length,
                          const struct AshlarSolveOptions *options,
                          const struct AshlarStream *stream,
                          struct AshlarSolveResult *result,
                          const char **description);

/**
 * Gives a solver for a square matrix in single or double precision, which it keeps alive.
 * `options` may be null.
 */
int32_t ashlar_direct_solver_create(const struct AshlarMatrix *matrix,
                                    const struct AshlarDirectOptions *options,
                                    const struct AshlarStream *stream,
                                    struct AshlarDirectSolver **solver);

/**
 * Orders the matrix, and finds the structure of its factors.
 */
int32_t ashlar_direct_solver_analyze(const struct AshlarDirectSolver *solver);

/**
 * Factorises the matrix as it is now. The analysis is kept while the pattern is the same. A matrix
 * that is singular to working precision, or not as it was declared, gives
 * ASHLAR_ERROR_INVALID_OPERATION.
 */
int32_t ashlar_direct_solver_factorize(const struct AshlarDirectSolver *solver);

/**
 * Analyses, with a callback that may be null.
 */
int32_t ashlar_direct_solver_analyze_with_progress(const struct AshlarDirectSolver *solver,
                                                   AshlarDirectProgress on_progress,
                                                   void *context);

/**
 * Factorises, with a callback that may be null.
 */
int32_t ashlar_direct_solver_factorize_with_progress(const struct AshlarDirectSolver *solver,
                                                     AshlarDirectProgress on_progress,
                                                     void *context);

/**
 * Uses this order of elimination in place of the options' own, from a new analysis on. It is on the host,
 * and element i is the unknown that comes i-th. Pivoting may still depart from it.
 */
int32_t ashlar_direct_solver_set_permutation(const struct AshlarDirectSolver *solver,
                                             const int32_t *permutation,
                                             int64_t length);

/**
 * Uses these values in place of the matrix's own, for good. The next solve factorises again, and every
 * later factorisation reads this buffer.
 */
int32_t ashlar_direct_solver_set_values(const struct AshlarDirectSolver *solver,
                                        const struct AshlarBuffer *values);

/**
 * Solves for `nrhs` right-hand sides, which lie one after another in b and in x, and waits for
 * that. x may be b.
 */
int32_t ashlar_direct_solver_solve(const struct AshlarDirectSolver *solver,
                                   const struct AshlarBuffer *b,
                                   const struct AshlarBuffer *x,
                                   int64_t nrhs);

/**
 * Gives the numbers that the factors hold if no pivot is delayed, with the zeros that make fronts dense. It
 * is 0 before the analysis.
 */
int32_t ashlar_direct_solver_factor_nonzeros(const struct AshlarDirectSolver *solver,
                                             int64_t *result);

/**
 * Solves for each column of b, with the matrix after an ASHLAR_OPERATION_. Any layouts will do, and x may
 * be b.
 */
int32_t ashlar_direct_solver_solve_columns(const struct AshlarDirectSolver *solver,
                                           struct AshlarDenseView b,
                                           struct AshlarDenseView x,
                                           int32_t matrix_operation);

/**
 * Solves for right-hand sides on the host, which lie one after another. Both b and x have `length`
 * elements of the matrix's type, and x may be b.
 */
int32_t ashlar_direct_solver_solve_host(const struct AshlarDirectSolver *solver,
                                        const void *b,
                                        void *x,
                                        int64_t length);

/**
 * Gives the memory that the factorisation and a solve will take, with their workspace, on the device that
 * does them. It is 0 before the analysis.
 */
int32_t ashlar_direct_solver_factor_bytes(const struct AshlarDirectSolver *solver,
                                          int64_t *result);

/**
 * Gives the vanishing pivots that a GPU has replaced with small ones. Refinement makes up for them.
 */
int32_t ashlar_direct_solver_perturbed_pivots(const struct AshlarDirectSolver *solver,
                                              int64_t *result);

/**
 * Gives the numbers of eigenvalues of each sign, for a matrix that is declared Hermitian, or real and
 * symmetric. A singular matrix has no factors, so `zero` is 0.
 */
int32_t ashlar_direct_solver_inertia(const struct AshlarDirectSolver *solver,
                                     int64_t *positive,
                                     int64_t *negative,
                                     int64_t *zero);

/**
 * Gives the determinant as a sign of modulus 1, and the natural logarithm of its modulus.
 */
int32_t ashlar_direct_solver_determinant(const struct AshlarDirectSolver *solver,
                                         double *sign_real,
                                         double *sign_imaginary,
                                         double *log);

/**
 * Estimates the condition number in the 1-norm, from about five solves. It is a lower bound, and nearly
 * always within a factor of three.
 */
int32_t ashlar_direct_solver_estimate_condition(const struct AshlarDirectSolver *solver,
                                                double *result);

/**
 * Gives the method, the ordering and the device, for people to read. It is empty before the analysis. The
 * text lasts until this thread next asks the library for one.
 */
int32_t ashlar_direct_solver_description(const struct AshlarDirectSolver *solver,
                                         const char **text);

/**
 * Gives in the same way what may surprise the caller so far, a line each: a view that has no effect,
 * factors that have left the GPU, or a matrix that is nearly singular in single precision.
 */
int32_t ashlar_direct_solver_warnings(const struct AshlarDirectSolver *solver,
                                      const char **text);

/**
 * Destroys a solver's handle.
 */
int32_t ashlar_direct_solver_destroy(struct AshlarDirectSolver *solver);

/**
 * Finds `count` eigenpairs of a Hermitian problem K x = l M x, and waits. `wanted` is an ASHLAR_EIGEN_ constant, and
 * only ASHLAR_EIGEN_NEAREST reads the shift. `mass`, `options` and `on_progress` may be null.
 *
 * `values` and `residuals` each have room for `count`, and the values rise. `vectors` gets a new column-major buffer,
 * whose columns are orthonormal under the mass. Not converging is no failure: look at the result's status. The
 * description of the methods lasts until this thread next asks the library for a text.
 */
int32_t ashlar_eigenpairs(const struct AshlarOperator *matrix,
                          const struct AshlarOperator *mass,
                          int32_t wanted,
                          double shift,
                          int64_t count,
                          const struct AshlarEigenOptions *options,
                          AshlarSolveProgress on_progress,
                          void *context,
                          const struct AshlarStream *stream,
                          double *values,
                          double *residuals,
                          struct AshlarBuffer **vectors,
                          struct AshlarSolveResult *result,
                          const char **description);

/**
 * The same for the largest singular triplets of an operator that has an adjoint. The values fall, and `u` and `v` get
 * the left and the right vectors.
 */
int32_t ashlar_singular_triplets(const struct AshlarOperator *matrix,
                                 int64_t count,
                                 const struct AshlarEigenOptions *options,
                                 AshlarSolveProgress on_progress,
                                 void *context,
                                 const struct AshlarStream *stream,
                                 double *values,
                                 double *residuals,
                                 struct AshlarBuffer **u,
                                 struct AshlarBuffer **v,
                                 struct AshlarSolveResult *result,
                                 const char **description);

/**
 * Checks and analyses a square matrix in single or double precision, which the solver keeps alive,
 * and builds the preconditioner. `options` may be null.
 */
int32_t ashlar_iterative_solver_create(const struct AshlarMatrix *matrix,
                                       const struct AshlarIterativeOptions *options,
                                       const struct AshlarStream *stream,
                                       struct AshlarIterativeSolver **solver);

/**
 * The same for any square operator. The options can name a preconditioner only if it was made from
 * a matrix. `tuning` may be null.
 */
int32_t ashlar_iterative_solver_from_operator(const struct AshlarOperator *matrix,
                                              const struct AshlarIterativeOptions *options,
                                              const struct AshlarPreconditionerOptions *tuning,
                                              const struct AshlarStream *stream,
                                              struct AshlarIterativeSolver **solver);

/**
 * Uses an approximate inverse of the matrix in place of the preconditioner that the options name,
 * or with null goes back to that.
 */
int32_t ashlar_iterative_solver_set_preconditioner(const struct AshlarIterativeSolver *solver,
                                                   const struct AshlarOperator *preconditioner);

/**
 * Improves the guess in x until it meets a tolerance or the solve must stop, and waits for that.
 * Not converging is no failure: look at the result's status. `on_progress` may be null; it is
 * first called before the first iteration.
 */
int32_t ashlar_iterative_solver_solve(const struct AshlarIterativeSolver *solver,
                                      const struct AshlarBuffer *b,
                                      const struct AshlarBuffer *x,
                                      AshlarSolveProgress on_progress,
                                      void *context,
                                      struct AshlarSolveResult *result);

/**
 * The same for each column of b, in any layouts. `results` has room for one for each. Up to 32
 * columns share each product with the matrix. `on_progress` is told of the largest residual.
 */
int32_t ashlar_iterative_solver_solve_columns(const struct AshlarIterativeSolver *solver,
                                              struct AshlarDenseView b,
                                              struct AshlarDenseView x,
                                              AshlarSolveProgress on_progress,
                                              void *context,
                                              struct AshlarSolveResult *results);

/**
 * Gives why the last solve ended and what to try, for people to read. It never waits. The text
 * lasts until this thread next asks the library for one.
 */
int32_t ashlar_iterative_solver_explanation(const struct AshlarIterativeSolver *solver,
                                            const char **text);

/**
 * Gives what the preconditioner has to say about itself, for people to read: multigrid's levels, or
 * else an empty text. That lasts until this thread next asks the library for one.
 */
int32_t ashlar_iterative_solver_preconditioner_description(const struct AshlarIterativeSolver *solver,
                                                           const char **text);

/**
 * Catches up with writes to the matrix through a pointer, and builds the preconditioner again,
 * even one that is reused.
 */
int32_t ashlar_iterative_solver_refresh(const struct AshlarIterativeSolver *solver);

/**
 * Gives 1 if any buffer of a matrix that the solver reads is exposed, and else 0.
 */
int32_t ashlar_iterative_solver_is_exposed(const struct AshlarIterativeSolver *solver,
                                           int32_t *result);

/**
 * Destroys a solver's handle.
 */
int32_t ashlar_iterative_solver_destroy(struct AshlarIterativeSolver *solver);

/**
 * Improves the guess in x until |b - A x| is least, for an operator of any shape and rank that has an adjoint, and
 * waits. Of many solutions it gives the one nearest to the guess. `options` and `on_progress` may be null. Not
 * converging is no failure: look at the result's status.
 */
int32_t ashlar_least_squares(const struct AshlarOperator *matrix,
                             const struct AshlarBuffer *b,
                             const struct AshlarBuffer *x,
                             const struct AshlarLeastSquaresOptions *options,
                             AshlarSolveProgress on_progress,
                             void *context,
                             const struct AshlarStream *stream,
                             struct AshlarSolveResult *result);

/**
 * Sets up a hierarchy, and waits for that. `options` may be null. A matrix that shows itself to be
 * indefinite, such as a saddle point, fails with a message that names the solvers for it.
 */
int32_t ashlar_multigrid_create(const struct AshlarMatrix *matrix,
                                const struct AshlarMultigridOptions *options,
                                const struct AshlarStream *stream,
                                struct AshlarMultigrid **multigrid);

/**
 * The same for the operator of a matrix, which may be distributed. Each rank then gives its own rows of
 * any near-null space.
 */
int32_t ashlar_multigrid_from_operator(const struct AshlarOperator *matrix,
                                       const struct AshlarMultigridOptions *options,
                                       const struct AshlarStream *stream,
                                       struct AshlarMultigrid **multigrid);

/**
 * Takes the matrix's new values. It keeps the aggregates and the patterns of all levels.
 */
int32_t ashlar_multigrid_refresh(const struct AshlarMultigrid *multigrid);

/**
 * Gives the number of levels, the entries of them all over those of the matrix, and the device memory
 * that the hierarchy holds beside the matrix.
 */
int32_t ashlar_multigrid_sizes(const struct AshlarMultigrid *multigrid,
                               int64_t *levels,
                               double *operator_complexity,
                               int64_t *bytes);

/**
 * Gives the levels and their sizes, and why coarsening stopped, for people to read. The text lasts
 * until this thread next asks the library for one.
 */
int32_t ashlar_multigrid_description(const struct AshlarMultigrid *multigrid, const char **text);

/**
 * Destroys a hierarchy's handle. Its operators keep working.
 */
int32_t ashlar_multigrid_destroy(struct AshlarMultigrid *multigrid);

/**
 * Makes the operator that runs one cycle, to precondition a solver.
 */
int32_t ashlar_operator_from_multigrid(const struct AshlarMultigrid *multigrid,
                                       struct AshlarOperator **result);

/**
 * Gives a new buffer with the translations and rotations of a body, as the near-null space of its
 * stiffness matrix. It is row-major, with 3 columns in 2 dimensions and 6 in 3. The `length`
 * coordinates are on the host, and go node by node. Each node has its displacements. Unless
 * `rotational_unknowns` is 0 it then has its rotations, as in beams and shells. The motions turn about
 * the origin, so each rank can make the rows of its own nodes.
 */
int32_t ashlar_rigid_body_modes(int32_t device,
                                int32_t element_type,
                                const void *coordinates,
                                int64_t length,
                                int64_t dimensions,
                                int32_t rotational_unknowns,
                                struct AshlarBuffer **modes);

/**
 * Makes an operator of callbacks. `apply_adjoint`, for the conjugate transpose, and `release` may be
 * null. If this fails, `release` is not called.
 */
int32_t ashlar_operator_create(int32_t device,
                               int32_t element_type,
                               int64_t rows,
                               int64_t cols,
                               AshlarOperatorApply apply,
                               AshlarOperatorApply apply_adjoint,
                               AshlarOperatorRelease release,
                               void *context,
                               struct AshlarOperator **result);

/**
 * Makes the operator that multiplies by a matrix, whatever values that has when it is applied.
 */
int32_t ashlar_operator_from_matrix(const struct AshlarMatrix *matrix,
                                    struct AshlarOperator **result);

/**
 * Makes the operator that solves from a guess of zero, as far as the solver's options say.
 */
int32_t ashlar_operator_from_iterative_solver(const struct AshlarIterativeSolver *solver,
                                              struct AshlarOperator **result);

/**
 * Makes the operator that solves with a solver's factors, as they are when it is applied.
 */
int32_t ashlar_operator_from_direct_solver(const struct AshlarDirectSolver *solver,
                                           struct AshlarOperator **result);

/**
 * Gives the lengths of an operator's results and of its inputs, and its device.
 */
int32_t ashlar_operator_dimensions(const struct AshlarOperator *map,
                                   int64_t *rows,
                                   int64_t *cols,
                                   int32_t *device);

/**
 * Queues y = A x. The lengths must match exactly.
 */
int32_t ashlar_operator_apply(const struct AshlarOperator *map,
                              const struct AshlarBuffer *x,
                              const struct AshlarBuffer *y,
                              const struct AshlarStream *stream);

/**
 * Queues y = A* x, with the conjugate transpose. A solver's inverse has none.
 */
int32_t ashlar_operator_apply_adjoint(const struct AshlarOperator *map,
                                      const struct AshlarBuffer *x,
                                      const struct AshlarBuffer *y,
                                      const struct AshlarStream *stream);

/**
 * Queues Y = A X, in any layouts.
 */
int32_t ashlar_operator_apply_to_columns(const struct AshlarOperator *map,
                                         struct AshlarDenseView x,
                                         struct AshlarDenseView y,
                                         const struct AshlarStream *stream);

/**
 * Destroys an operator's handle. Solvers that use it keep working.
 */
int32_t ashlar_operator_destroy(struct AshlarOperator *map);

/**
 * Checks the arguments of a solve and queues it. It never waits, even if the solver is busy.
 */
int32_t ashlar_iterative_solver_queue(const struct AshlarIterativeSolver *solver,
                                      const struct AshlarBuffer *b,
                                      const struct AshlarBuffer *x,
                                      struct AshlarQueuedSolve **solve);

/**
 * The same for each column of b.
 */
int32_t ashlar_iterative_solver_queue_columns(const struct AshlarIterativeSolver *solver,
                                              struct AshlarDenseView b,
                                              struct AshlarDenseView x,
                                              struct AshlarQueuedSolve **solve);

/**
 * Waits for a queued solve's turn and runs it, once, as ashlar_iterative_solver_solve_columns does.
 */
int32_t ashlar_queued_solve_run(const struct AshlarQueuedSolve *solve,
                                AshlarSolveProgress on_progress,
                                void *context,
                                struct AshlarSolveResult *results);

/**
 * Makes the run fail with ASHLAR_ERROR_STOPPED and leave x unchanged, unless it is past its last
 * iteration. Any thread may call this, before the run or during it.
 */
int32_t ashlar_queued_solve_cancel(const struct AshlarQueuedSolve *solve);

/**
 * Destroys the handle. A solve that has not been run gives up its place.
 */
int32_t ashlar_queued_solve_destroy(struct AshlarQueuedSolve *solve);

/**
 * Queues the solve of op(A) y = alpha x for y. A is the triangle of a square matrix as it is
 * stored; the other is ignored. The first call analyses it, and waits for that.
 * ASHLAR_ERROR_INVALID_MATRIX names the first row whose diagonal entry is needed, and is missing
 * or zero.
 */
int32_t ashlar_spsv(const struct AshlarMatrix *matrix,
                    const struct AshlarBuffer *x,
                    const struct AshlarBuffer *y,
                    struct AshlarScalar alpha,
                    int32_t triangle,
                    int32_t diagonal,
                    int32_t operation,
                    const struct AshlarStream *stream);

/**
 * Queues the solve of op(A) C = alpha B for C, under the rules of `ashlar_spsv`.
 */
int32_t ashlar_spsm(const struct AshlarMatrix *matrix,
                    struct AshlarDenseView b,
                    struct AshlarDenseView c,
                    struct AshlarScalar alpha,
                    int32_t triangle,
                    int32_t diagonal,
                    int32_t operation,
                    const struct AshlarStream *stream);

/**
 * Gives all processes that mpiexec started. It loads an MPI with the standard ABI, or the library that
 * ASHLAR_MPI_LIBRARY names. It initialises that unless the caller has, and then finalises it when the
 * process exits. With no MPI it gives a world of one, unless mpiexec started the process.
 */
int32_t ashlar_communicator_world(struct AshlarCommunicator **communicator);

/**
 * Gives the ranks of the caller's own MPI_Comm, from the MPI that ashlar_communicator_world would load.
 * They talk on a copy of it.
 */
int32_t ashlar_communicator_from_handle(int64_t handle,
                                        struct AshlarCommunicator **communicator);

/**
 * The same for any MPI, whose table of functions ashlar_mpi.h fills in. That header's
 * ashlar_communicator_from_mpi calls this.
 */
int32_t ashlar_communicator_from_table(const void *functions,
                                       int64_t handle,
                                       struct AshlarCommunicator **communicator);

/**
 * Gives this process's number, from 0, and the number of processes.
 */
int32_t ashlar_communicator_rank(const struct AshlarCommunicator *communicator,
                                 int32_t *rank,
                                 int32_t *size);

/**
 * Gives this rank's device. The ranks of a host take its GPUs in turn, unless ASHLAR_DEVICE names one
 * or the CPU.
 */
int32_t ashlar_communicator_device(const struct AshlarCommunicator *communicator,
                                   int32_t *device);

/**
 * Takes the place of a call that this rank cannot make. The other ranks' call then fails with this
 * status and message, where it would have waited for ever.
 */
int32_t ashlar_communicator_fail(const struct AshlarCommunicator *communicator,
                                 int32_t status,
                                 const char *message);

/**
 * Gives the number of calls on several ranks that this thread has made or queued. A wrapper that fails
 * before the number has grown must call ashlar_communicator_fail.
 */
int32_t ashlar_collective_call_count(int64_t *count);

/**
 * Destroys a communicator's handle. What was made from it keeps working.
 */
int32_t ashlar_communicator_destroy(struct AshlarCommunicator *communicator);

/**
 * Makes a matrix from this rank's rows, with global columns. Those may be in any order, and repeats are
 * summed. Each array comes with its length.
 */
int32_t ashlar_distributed_matrix_create(const struct AshlarCommunicator *communicator,
                                         int32_t device,
                                         int32_t element_type,
                                         int64_t block_dim,
                                         const int32_t *row_offsets,
                                         int64_t offset_count,
                                         const int64_t *global_columns,
                                         int64_t column_count,
                                         const void *values,
                                         int64_t value_count,
                                         struct AshlarDistributedMatrix **matrix);

/**
 * Makes a matrix from `count` triplets with global indices, each of which any rank may give. Repeats are
 * summed in a fixed order. This rank is to own `local_rows`.
 */
int32_t ashlar_distributed_matrix_from_triplets(const struct AshlarCommunicator *communicator,
                                                int32_t device,
                                                int32_t element_type,
                                                int64_t block_dim,
                                                int64_t local_rows,
                                                const int64_t *row_indices,
                                                const int64_t *col_indices,
                                                int64_t count,
                                                const void *values,
                                                int64_t value_count,
                                                struct AshlarDistributedMatrix **matrix);

/**
 * Replaces the values. They come as they did when the matrix was made, even those for other ranks.
 */
int32_t ashlar_distributed_matrix_set_values(const struct AshlarDistributedMatrix *matrix,
                                             const void *values,
                                             int64_t value_count);

/**
 * Gives the rows of all ranks, and the global number of this rank's first. Both count single rows.
 */
int32_t ashlar_distributed_matrix_rows(const struct AshlarDistributedMatrix *matrix,
                                       int64_t *global_rows,
                                       int64_t *first_row);

/**
 * Destroys a distributed matrix's handle. Its operators keep working.
 */
int32_t ashlar_distributed_matrix_destroy(struct AshlarDistributedMatrix *matrix);

/**
 * Gives the product, which iterative solvers, multigrid and eigenproblems take. Its sizes and vectors
 * are this rank's part, and all ranks apply it together.
 */
int32_t ashlar_operator_from_distributed_matrix(const struct AshlarDistributedMatrix *matrix,
                                                struct AshlarOperator **result);

/**
 * Creates a counter with no graph yet. `algorithm` is an ASHLAR_TRIANGLES_ constant.
 */
int32_t ashlar_triangle_counter_create(int32_t device,
                                       int32_t algorithm,
                                       struct AshlarTriangleCounter **counter);

/**
 * Takes the edges of a file. `format` is an ASHLAR_EDGES_ constant.
 */
int32_t ashlar_triangle_counter_read(const struct AshlarTriangleCounter *counter,
                                     const struct AshlarSource *source,
                                     int32_t format);

/**
 * Takes `count` edges, up to 2^30 - 1, from ids on the host.
 */
int32_t ashlar_triangle_counter_set_host_edges(const struct AshlarTriangleCounter *counter,
                                               const int64_t *sources,
                                               const int64_t *targets,
                                               int64_t count);

/**
 * The same from two buffers of int64_t, of one length, on the counter's device.
 */
int32_t ashlar_triangle_counter_set_edges(const struct AshlarTriangleCounter *counter,
                                          const struct AshlarBuffer *sources,
                                          const struct AshlarBuffer *targets);

/**
 * Takes an edge for each value of a square matrix that is not zero. A vertex's id is its row.
 */
int32_t ashlar_triangle_counter_set_matrix(const struct AshlarTriangleCounter *counter,
                                           const struct AshlarMatrix *matrix);

/**
 * Numbers the vertices, cleans the edges and orients them, on the device.
 */
int32_t ashlar_triangle_counter_setup(const struct AshlarTriangleCounter *counter);

/**
 * Gives the property that an ASHLAR_COUNTER_ constant names.
 */
int32_t ashlar_triangle_counter_get(const struct AshlarTriangleCounter *counter,
                                    int32_t property,
                                    int64_t *result);

/**
 * Writes the property that an ASHLAR_VERTEX_ constant names, for every vertex, to a host array of
 * `length` elements.
 */
int32_t ashlar_triangle_counter_vertices(const struct AshlarTriangleCounter *counter,
                                         int32_t property,
                                         void *results,
                                         int64_t length);

/**
 * Destroys a counter's handle.
 */
int32_t ashlar_triangle_counter_destroy(struct AshlarTriangleCounter *counter);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ASHLAR_H */
