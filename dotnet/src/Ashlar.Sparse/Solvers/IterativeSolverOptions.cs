namespace NVMathNet.Sparse;

/// <summary>
/// A way to iterate. The preconditioner acts from the right, so residuals are those of the system itself.
/// </summary>
public enum KrylovMethod
{
    /// <summary>Restarted GMRES, for any matrix.</summary>
    Gmres,

    /// <summary>Conjugate gradients, for a symmetric or Hermitian matrix that is definite.</summary>
    ConjugateGradient,

    /// <summary>BiCGStab, for any matrix, in less memory than GMRES. An iteration has two products.</summary>
    BiCgStab,
}

/// <summary>What an iterative solver applies to speed its convergence.</summary>
public enum Preconditioner
{
    /// <summary>Nothing.</summary>
    None,

    /// <summary>The inverse of the diagonal.</summary>
    Jacobi,

    /// <summary>The inverses of the diagonal blocks.</summary>
    BlockJacobi,

    /// <summary>LU factors on the matrix's own pattern, by blocks if it has square ones.</summary>
    Ilu0,
}

/// <summary>How to solve by iteration.</summary>
public sealed record IterativeSolverOptions
{
    /// <summary>The way to iterate.</summary>
    public KrylovMethod Method { get; init; }

    /// <summary>What speeds its convergence.</summary>
    public Preconditioner Preconditioner { get; init; }

    /// <summary>
    /// The largest |b - A x| / |b| that counts as solved. Until it is set it reads 0, and is 1e-8, or 1e-5 for float.
    /// </summary>
    public double Tolerance
    {
        get => GivenTolerance ?? 0;
        init => GivenTolerance = value;
    }

    /// <summary>The largest |b - A x| that counts as solved, whatever b is.</summary>
    public double AbsoluteTolerance { get; init; }

    /// <summary>The most iterations of one solve, over all restarts.</summary>
    public int MaxIterations { get; init; } = 10000;

    /// <summary>The iterations of GMRES between restarts, each of which keeps a vector.</summary>
    public int Restart { get; init; } = 30;

    /// <summary>Whether the preconditioner stays as it is when the matrix gets new values.</summary>
    public bool ReusePreconditioner { get; init; }

    /// <summary>
    /// The size of block Jacobi's blocks; null for the height of the matrix's, or of those that its entries form.
    /// </summary>
    public int? BlockSize { get; init; }

    private double? GivenTolerance { get; init; }

    internal unsafe AshlarIterativeOptions ToNative()
    {
        // The native struct gives 0 and -1 meanings of their own.
        ArgumentOutOfRangeException.ThrowIfLessThan(Tolerance, 0);
        ArgumentOutOfRangeException.ThrowIfNegative(MaxIterations);
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(Restart);
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(BlockSize ?? 1, nameof(BlockSize));
        return new()
        {
            struct_size = (ulong)sizeof(AshlarIterativeOptions),
            method = (int)Method,
            preconditioner = (int)Preconditioner,
            tolerance = GivenTolerance == 0 ? -1 : Tolerance,
            absolute_tolerance = AbsoluteTolerance,
            max_iterations = MaxIterations == 0 ? -1 : MaxIterations,
            restart = Restart,
            block_size = BlockSize ?? 0,
            reuse_preconditioner = ReusePreconditioner ? 1 : 0,
        };
    }
}
