namespace NVMathNet.Sparse;

/// <summary>What is done to a matrix before it multiplies.</summary>
public enum MatrixOperation
{
    /// <summary>The matrix as it is.</summary>
    None = ASHLAR_OPERATION_NONE,

    /// <summary>The transpose.</summary>
    Transpose = ASHLAR_OPERATION_TRANSPOSE,

    /// <summary>The conjugate transpose.</summary>
    ConjugateTranspose = ASHLAR_OPERATION_CONJUGATE_TRANSPOSE,
}

/// <summary>
/// How a product's work is shared out. All but <see cref="Auto"/> need single entries, not blocks, and never repack.
/// </summary>
public enum SpmvAlgorithm
{
    /// <summary>
    /// Chosen from the matrix's row and column statistics, unless a policy or a light kernel is given.
    /// </summary>
    Auto = ASHLAR_SPMV_AUTO,

    /// <summary>Equal stretches of the merge path.</summary>
    MergePath = ASHLAR_SPMV_MERGE_PATH,

    /// <summary>A group of threads on each row.</summary>
    Light = ASHLAR_SPMV_LIGHT,
}

/// <summary>How an <see cref="SpmvPlan{T}"/> is to multiply.</summary>
public sealed record SpmvOptions
{
    /// <summary>How the work is shared out.</summary>
    public SpmvAlgorithm Algorithm { get; init; }

    /// <summary>What is done to the matrix first.</summary>
    public MatrixOperation Operation { get; init; }

    /// <summary>The merge path's parameters. Giving them selects that algorithm.</summary>
    public MergePathPolicy? Policy { get; init; }

    /// <summary>The light kernel's settings, which the plan copies. Giving them selects that algorithm.</summary>
    public CsrLightKernel? LightKernel { get; init; }

    /// <summary>Whether the plan may keep a lossless copy that is faster to multiply. It may, by default.</summary>
    public bool Repack { get; init; } = true;

    /// <summary>
    /// Whether the automatic choice times its candidates. Two such plans may differ in the last bits of their results.
    /// </summary>
    public bool Measure { get; init; }

    /// <summary>
    /// Vouches that the matrix is symmetric, or Hermitian if it is complex, at least to rounding. Both triangles are
    /// stored, and the plan may read either. Exact symmetry is found without it.
    /// </summary>
    public bool Symmetric { get; init; }

    internal unsafe int CreatePlan(nint matrix, nint plan)
    {
        AshlarMergePathPolicy policy = Policy?.ToNative() ?? default;
        AshlarLightKernel light = LightKernel?.Native ?? default;
        var options = new AshlarSpmvOptions
        {
            struct_size = (ulong)sizeof(AshlarSymmetricSpmvOptions),
            operation = (int)Operation,
            algorithm = (int)Algorithm,
            no_repack = Repack ? 0 : 1,
            measure = Measure ? 1 : 0,
            policy = Policy is null ? 0 : (nint)(&policy),
            light_kernel = LightKernel is null ? 0 : (nint)(&light),
        };
        var declared = new AshlarSymmetricSpmvOptions { options = options, symmetric = Symmetric ? 1 : 0 };
        return ashlar_spmv_plan_create(matrix, (nint)(&declared), plan);
    }
}
