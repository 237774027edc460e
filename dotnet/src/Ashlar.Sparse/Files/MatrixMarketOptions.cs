namespace NVMathNet.Sparse;

/// <summary>How the values of a Matrix Market file are written.</summary>
public enum MatrixMarketField
{
    /// <summary>Real or complex, as the element type is, in the fewest digits that read back exactly.</summary>
    Auto = ASHLAR_FIELD_AUTO,

    /// <summary>As integers, which they must be.</summary>
    Integer = ASHLAR_FIELD_INTEGER,

    /// <summary>Not at all. Only for sparse matrices.</summary>
    Pattern = ASHLAR_FIELD_PATTERN,
}

/// <summary>The symmetry that a Matrix Market file declares.</summary>
public enum MatrixMarketSymmetry
{
    /// <summary>None.</summary>
    General = ASHLAR_SYMMETRY_GENERAL,

    /// <summary>The matrix equals its transpose.</summary>
    Symmetric = ASHLAR_SYMMETRY_SYMMETRIC,

    /// <summary>The matrix is the negative of its transpose.</summary>
    SkewSymmetric = ASHLAR_SYMMETRY_SKEW_SYMMETRIC,

    /// <summary>The matrix equals its conjugate transpose.</summary>
    Hermitian = ASHLAR_SYMMETRY_HERMITIAN,
}

/// <summary>How a Matrix Market file is written.</summary>
public sealed record MatrixMarketOptions
{
    /// <summary>How values are written.</summary>
    public MatrixMarketField Field { get; init; }

    /// <summary>With a symmetry, which the matrix must have exactly, only the lower triangle is written.</summary>
    public MatrixMarketSymmetry Symmetry { get; init; }

    /// <summary>Compresses with gzip. A path that ends in .gz always is.</summary>
    public bool Gzip { get; init; }

    internal unsafe AshlarMatrixMarketOptions Native => new()
    {
        struct_size = (ulong)sizeof(AshlarMatrixMarketOptions),
        value_field = (int)Field,
        symmetry = (int)Symmetry,
        gzip = Gzip ? 1 : 0,
    };
}
