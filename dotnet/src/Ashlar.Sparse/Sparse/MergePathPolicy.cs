namespace NVMathNet.Sparse;

/// <summary>How a GPU load treats the caches.</summary>
public enum CacheLoadModifier
{
    /// <summary>A plain load.</summary>
    Default = ASHLAR_LOAD_DEFAULT,

    /// <summary><c>ld.ca</c>: cache at all levels.</summary>
    Ca = ASHLAR_LOAD_CA,

    /// <summary><c>ld.cg</c>: cache in L2 only.</summary>
    Cg = ASHLAR_LOAD_CG,

    /// <summary><c>ld.cs</c>: streaming, likely to be read once.</summary>
    Cs = ASHLAR_LOAD_CS,

    /// <summary><c>ld.cv</c>: fetch again each time.</summary>
    Cv = ASHLAR_LOAD_CV,

    /// <summary><c>ld.global.nc</c>: through the read-only cache.</summary>
    Ldg = ASHLAR_LOAD_LDG,

    /// <summary><c>ld.volatile</c>.</summary>
    Volatile = ASHLAR_LOAD_VOLATILE,
}

/// <summary>How a thread block scans its threads' unfinished sums.</summary>
public enum BlockScanAlgorithm
{
    /// <summary>One warp scans strips of them in shared memory.</summary>
    Raking = ASHLAR_SCAN_RAKING,

    /// <summary>The same, with the strips kept in registers.</summary>
    RakingMemoize = ASHLAR_SCAN_RAKING_MEMOIZE,

    /// <summary>Each warp scans, then adds the totals of earlier warps.</summary>
    WarpScans = ASHLAR_SCAN_WARP_SCANS,
}

/// <summary>
/// The parameters of the merge-path kernel. The default, and the default with 64 x 5 tiles, are built in; others
/// need NVRTC on a GPU. On the CPU only the tile's size has an effect.
/// </summary>
public sealed record MergePathPolicy
{
    private static readonly AshlarMergePathPolicy s_default = NativeDefault();

    /// <summary>The threads of a block: a multiple of 32, up to 1,024. By default 128.</summary>
    public int BlockThreads { get; init; } = s_default.block_threads;

    /// <summary>The steps of the path that a thread takes: from 1 to 64. By default 7.</summary>
    public int ItemsPerThread { get; init; } = s_default.items_per_thread;

    /// <summary>
    /// Whether threads read entries as they walk. If not, the block first stages products in shared memory.
    /// </summary>
    public bool DirectLoadNonzeros { get; init; }

    /// <summary>The block's scan. By default, warp scans.</summary>
    public BlockScanAlgorithm ScanAlgorithm { get; init; } = (BlockScanAlgorithm)s_default.scan_algorithm;

    /// <summary>For offsets, while searching for the ends of tiles.</summary>
    public CacheLoadModifier RowOffsetsSearchLoadModifier { get; init; }

    /// <summary>For a tile's offsets.</summary>
    public CacheLoadModifier RowOffsetsLoadModifier { get; init; }

    /// <summary>For columns.</summary>
    public CacheLoadModifier ColumnIndicesLoadModifier { get; init; }

    /// <summary>For the matrix's values.</summary>
    public CacheLoadModifier ValuesLoadModifier { get; init; }

    /// <summary>For x.</summary>
    public CacheLoadModifier VectorValuesLoadModifier { get; init; }

    internal AshlarMergePathPolicy ToNative() => new()
    {
        block_threads = BlockThreads,
        items_per_thread = ItemsPerThread,
        direct_load_nonzeros = DirectLoadNonzeros ? 1 : 0,
        scan_algorithm = (int)ScanAlgorithm,
        row_offsets_search_load_modifier = (int)RowOffsetsSearchLoadModifier,
        row_offsets_load_modifier = (int)RowOffsetsLoadModifier,
        column_indices_load_modifier = (int)ColumnIndicesLoadModifier,
        values_load_modifier = (int)ValuesLoadModifier,
        vector_values_load_modifier = (int)VectorValuesLoadModifier,
    };

    private static unsafe AshlarMergePathPolicy NativeDefault()
    {
        AshlarMergePathPolicy policy;
        Errors.Check(ashlar_merge_path_policy_default((nint)(&policy)));
        return policy;
    }
}
